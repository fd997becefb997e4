add_test(NAME bench/report WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
         COMMAND Python3::Interpreter -m unittest tests.bench.test_report tests.bench.test_records
                 tests.bench.test_translate)

# scripts/setup --tests puts PyTorch into a Python environment of the checkout.
find_program(python_with_torch python3 HINTS ${PROJECT_SOURCE_DIR}/.cache/tools/venv/bin NO_CACHE)
add_test(NAME bench/measure WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
         COMMAND ${python_with_torch} -m unittest tests.bench.test_measure)
set_tests_properties(bench/measure PROPERTIES SKIP_REGULAR_EXPRESSION "SkipTest")

if(NOT TARGET tile2cu)
  return()
endif()

# One workload for each file in bench/kernels, and for each other schedule that a file is given.
foreach(workload vector_add_2^28 softmax_16384x5000 rmsnorm_16384x4096 transpose_8192 masked_sum_8192
                 cumsum_16384x4096 gaussian_r8 stencil_r7 stencil_r2_u16 affine_warp_2deg conv3x3_c16_2048
                 conv3x3_c64_1024 conv3x3_c128_512 conv3x3_c256_512 matmul_4096_bias_gelu matmul_4000x4104x4072
                 matmul_16x8192x8192 matmul_8192_fp8 matmul_4096_sm_80 attention_d128_causal attention_d64)
  add_test(NAME bench/${workload}:nvcc
           COMMAND Python3::Interpreter -m tests.expect_clean_compile ${CUDAToolkit_NVCC_EXECUTABLE}
                   --workload $<TARGET_FILE:tile2cu> ${workload}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(bench/${workload}:nvcc PROPERTIES LABELS nvcc)
endforeach()
