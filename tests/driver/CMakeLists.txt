foreach(suite cache command_line flags growth guards layout limits names ordinary_cuda rewriting selftest standalone
              winners)
  add_test(NAME driver/${suite} COMMAND Python3::Interpreter -m unittest tests.driver.test_${suite}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(driver/${suite} PROPERTIES TIMEOUT 600
                       ENVIRONMENT "TILE2CU=$<TARGET_FILE:tile2cu>;NVCC=${CUDAToolkit_NVCC_EXECUTABLE}")
endforeach()

add_executable(fault_tests fault_test.cpp)
target_link_libraries(fault_tests PRIVATE tile2cu_driver GTest::gtest_main)
add_test(NAME driver/faults COMMAND fault_tests)
