add_test(NAME random COMMAND Python3::Interpreter -m tests.random check 0:80 ${emulated_tools}
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(random PROPERTIES LABELS emulator TIMEOUT 900 COST 100)

add_test(NAME random:unoptimised
         COMMAND Python3::Interpreter -m tests.random check 80:100 --skip-pass all --folder ${CMAKE_CURRENT_BINARY_DIR}/skipping
                 ${emulated_tools}
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(random:unoptimised PROPERTIES LABELS emulator TIMEOUT 900)
