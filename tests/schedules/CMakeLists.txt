if(NOT TARGET tile2cu)
  return()
endif()

foreach(file alignment images indices interleaved irregular layouts positions products readable rounding small_problems sorting sums)
  add_test(NAME schedules/${file} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_schedules.py
                                          $<TARGET_FILE:tile2cu> ${CMAKE_CURRENT_SOURCE_DIR}/${file}.cu)
endforeach()

add_test(NAME schedules/targets:nvcc
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_targets.py $<TARGET_FILE:tile2cu>
                 ${CUDAToolkit_NVCC_EXECUTABLE} ${PROJECT_SOURCE_DIR})
set_tests_properties(schedules/targets:nvcc PROPERTIES LABELS nvcc)
