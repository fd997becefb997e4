add_test(NAME mutation
         COMMAND Python3::Interpreter -m tests.mutation ${emulated_tools}
                 examples/matmul.cu examples/softmax.cu examples/transpose.cu
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(mutation PROPERTIES LABELS emulator TIMEOUT 600)
