add_test(NAME examples/tutorial COMMAND Python3::Interpreter -m unittest tests.examples.test_tutorial
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

if(NOT TARGET tile2cu OR NOT TARGET tile2cu_on_emulator)
  return()
endif()

# The kernels' results are checked on the emulator, and the handling of files on the faster reference.
function(add_defects_test name class way)
  add_test(NAME examples/defects:${name} COMMAND Python3::Interpreter -m unittest tests.examples.test_defects.${class}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(examples/defects:${name} PROPERTIES ENVIRONMENT DEFECTS=$<TARGET_FILE:examples_defects_${way}>
                                                           TIMEOUT 300)
endfunction()
add_defects_test(results Results sm_90a)
add_defects_test(files Files reference)
