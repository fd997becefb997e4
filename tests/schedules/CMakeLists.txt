if(NOT TARGET tile2cu)
  return()
endif()

foreach(file alignment images indices interleaved irregular layouts positions products readable rounding small_problems sorting sums
             tensor_memory)
  add_test(NAME schedules/${file} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_schedules.py
                                          $<TARGET_FILE:tile2cu> ${CMAKE_CURRENT_SOURCE_DIR}/${file}.cu)
endforeach()

add_test(NAME schedules/targets:nvcc
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_targets.py $<TARGET_FILE:tile2cu>
                 ${CUDAToolkit_NVCC_EXECUTABLE} ${PROJECT_SOURCE_DIR})
set_tests_properties(schedules/targets:nvcc PROPERTIES LABELS nvcc)

# The rest of the benchmark's products take minutes: see docs/testing.md.
add_test(NAME schedules/blackwell:nvcc
         COMMAND Python3::Interpreter -m tests.schedules.check_blackwell $<TARGET_FILE:tile2cu> ${CUDAToolkit_NVCC_EXECUTABLE}
                 --arch sm_100f,sm_120f examples/matmul.cu examples/scaled_matmul.cu
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(schedules/blackwell:nvcc PROPERTIES LABELS nvcc)
