foreach(suite command_line growth limits names rewriting)
  add_test(NAME driver/${suite} COMMAND Python3::Interpreter -m unittest tests.driver.test_${suite}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(driver/${suite} PROPERTIES ENVIRONMENT TILE2CU=$<TARGET_FILE:tile2cu> TIMEOUT 600)
endforeach()

add_executable(fault_tests fault_test.cpp)
target_link_libraries(fault_tests PRIVATE tile2cu_driver GTest::gtest_main)
add_test(NAME driver/faults COMMAND fault_tests)
