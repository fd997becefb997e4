foreach(suite command_line rewriting)
  add_test(NAME driver/${suite} COMMAND Python3::Interpreter -m unittest tests.driver.test_${suite}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(driver/${suite} PROPERTIES ENVIRONMENT TILE2CU=$<TARGET_FILE:tile2cu> TIMEOUT 600)
endforeach()
