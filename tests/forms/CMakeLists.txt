if(NOT TARGET tile2cu)
  return()
endif()

function(add_forms_test name)
  add_test(NAME forms/${name} COMMAND Python3::Interpreter -m ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(forms/${name} PROPERTIES ENVIRONMENT TILE2CU=$<TARGET_FILE:tile2cu>)
endfunction()

foreach(base product attention sum stencil transpose)
  add_forms_test(${base} tests.forms ${base})
endforeach()
add_forms_test(written unittest tests.forms.test_written)
