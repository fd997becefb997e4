if(NOT TARGET tile2cu)
  return()
endif()

add_test(NAME tune COMMAND Python3::Interpreter -m unittest tests.tune.test_tune WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(tune PROPERTIES ENVIRONMENT TILE2CU=$<TARGET_FILE:tile2cu> TIMEOUT 600)
