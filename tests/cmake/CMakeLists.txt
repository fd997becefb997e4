if(NOT TILE2CU_INSTALL OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

foreach(suite flags installed)
  add_test(NAME cmake/${suite} COMMAND Python3::Interpreter -m unittest tests.cmake.test_${suite}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(cmake/${suite} PROPERTIES ENVIRONMENT TILE2CU_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 600)
endforeach()

# scripts/setup fetches NVIDIA's wheels, and puts what builds ours into this environment.
set(tools ${PROJECT_SOURCE_DIR}/.cache/tools)
if(TILE2CU_STATIC_CLANG AND EXISTS ${tools}/cuda-wheels)
  add_test(NAME cmake/wheel COMMAND ${tools}/venv/bin/python3 -m unittest tests.cmake.test_wheel
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(cmake/wheel PROPERTIES ENVIRONMENT TILE2CU_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 600)
endif()
