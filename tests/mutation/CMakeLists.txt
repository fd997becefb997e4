add_test(NAME mutation
         COMMAND Python3::Interpreter -m tests.mutation ${emulated_tools}
                 tests/mutation/more_inputs/matmul.cu examples/softmax.cu examples/transpose.cu
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_test(NAME mutation:sm_100f
         COMMAND Python3::Interpreter -m tests.mutation ${emulated_tools} --arch sm_100f --only "_fast.*: (?!sync_)"
                 tests/mutation/many_tiles.cu
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
# Only the full run takes these, so at least they must stay in step with the examples.
file(GLOB programs CONFIGURE_DEPENDS more_inputs/*.cu)
foreach(program IN LISTS programs)
  cmake_path(GET program STEM name)
  add_test(NAME mutation/${name}:translates COMMAND tile2cu ${program} -o ${name}.generated.cu)
endforeach()
set_tests_properties(mutation mutation:sm_100f PROPERTIES LABELS emulator TIMEOUT 600)
