if(NOT TILE2CU_INSTALL OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

add_test(NAME cmake/installed COMMAND Python3::Interpreter -m unittest tests.cmake.test_installed
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(cmake/installed PROPERTIES ENVIRONMENT TILE2CU_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 600)
