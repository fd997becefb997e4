file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE tile2cu_ir GTest::gtest_main)
add_test(NAME unit COMMAND unit_tests)
