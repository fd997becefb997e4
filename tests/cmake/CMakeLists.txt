if(NOT TILE2CU_INSTALL OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

foreach(suite flags installed)
  add_test(NAME cmake/${suite} COMMAND Python3::Interpreter -m unittest tests.cmake.test_${suite}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(cmake/${suite} PROPERTIES ENVIRONMENT TILE2CU_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 600)
endforeach()
