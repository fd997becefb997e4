add_test(NAME bench/report COMMAND Python3::Interpreter -m unittest tests/bench/test_report.py
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

if(NOT TARGET tile2cu)
  return()
endif()

# One workload for each file in bench/kernels.
foreach(workload vector_add_2^28 softmax_16384x5000 rmsnorm_16384x4096 transpose_8192 masked_sum_8192
                 cumsum_16384x4096 matmul_4096x4096x4096 attention_d128_causal)
  add_test(NAME bench/${workload}:nvcc
           COMMAND Python3::Interpreter -m tests.expect_clean_compile ${CUDAToolkit_NVCC_EXECUTABLE}
                   --workload $<TARGET_FILE:tile2cu> ${workload}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(bench/${workload}:nvcc PROPERTIES LABELS nvcc)
endforeach()
