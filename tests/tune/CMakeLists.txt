if(NOT TARGET tile2cu)
  return()
endif()

add_test(NAME tune COMMAND Python3::Interpreter -m unittest tests.tune.test_tune WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(tune PROPERTIES TIMEOUT 600
                     ENVIRONMENT "TILE2CU=$<TARGET_FILE:tile2cu>;CUDACXX=${CUDAToolkit_NVCC_EXECUTABLE}")
