if(NOT TARGET tile2cu)
  return()
endif()

foreach(suite passes text walk_through)
  add_test(NAME transforms/${suite} COMMAND Python3::Interpreter -m unittest tests.transforms.test_${suite}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(transforms/${suite} PROPERTIES ENVIRONMENT TILE2CU=$<TARGET_FILE:tile2cu>)
endforeach()
