if(NOT TARGET tile2cu)
  return()
endif()

foreach(suite debuggers explain missed_paths page prediction profile)
  add_test(NAME report/${suite} COMMAND Python3::Interpreter -m unittest -v tests.report.test_${suite}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(report/${suite} PROPERTIES TIMEOUT 600
                       ENVIRONMENT "TILE2CU=$<TARGET_FILE:tile2cu>;CUDACXX=${CUDAToolkit_NVCC_EXECUTABLE}")
endforeach()

if(TILE2CU_GPU_TESTS)
  add_test(NAME report/profile:gpu COMMAND Python3::Interpreter -m unittest tests.report.test_profile
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(report/profile:gpu PROPERTIES ENVIRONMENT "TILE2CU=$<TARGET_FILE:tile2cu>;TILE2CU_ON=gpu")
endif()
