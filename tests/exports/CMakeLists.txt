file(STRINGS options.txt options)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS options.txt)
add_library(exported_kernels SHARED)
tile2cu_sources(exported_kernels kernels.cu ON emulator HEADER kernels.h OPTIONS ${options})

add_executable(exports_caller caller.c)
set_target_properties(exports_caller PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF
                                                RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(exports_caller PRIVATE -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(exports_caller PRIVATE exported_kernels)
add_test(NAME exports/caller COMMAND exports_caller)

add_test(NAME exports/command_line COMMAND Python3::Interpreter -m unittest tests.exports.test_command_line
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_include)
set_tests_properties(exports/command_line
                     PROPERTIES ENVIRONMENT "TILE2CU=$<TARGET_FILE:tile2cu>;CUDA_INCLUDE=${cuda_include}")
