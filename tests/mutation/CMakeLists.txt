add_test(NAME mutation
         COMMAND Python3::Interpreter -m tests.mutation ${emulated_tools}
                 examples/matmul.cu examples/softmax.cu examples/transpose.cu
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_test(NAME mutation:sm_100f
         COMMAND Python3::Interpreter -m tests.mutation ${emulated_tools} --arch sm_100f --only "_fast.*: (?!sync_)"
                 tests/mutation/many_tiles.cu
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(mutation mutation:sm_100f PROPERTIES LABELS emulator TIMEOUT 600)
