add_test(NAME mutation COMMAND Python3::Interpreter -m tests.mutation ${emulated_tools}
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(mutation PROPERTIES LABELS emulator TIMEOUT 900 COST 200)
