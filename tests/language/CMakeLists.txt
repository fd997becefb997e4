file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(language_tests ${sources})
target_include_directories(language_tests PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
target_include_directories(language_tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(language_tests PRIVATE GTest::gtest_main)
add_test(NAME language COMMAND language_tests)

find_program(TILE2CU_CLANG NAMES clang++-22 clang++ REQUIRED)
set(expect_messages
    ${CMAKE_CURRENT_SOURCE_DIR}/expect_messages.py ${CMAKE_CURRENT_SOURCE_DIR}/misuse.cu ${TILE2CU_CLANG}
    -D__TILE2CU_PARSING__ -I${PROJECT_SOURCE_DIR}/runtime/include -I${CUDAToolkit_TARGET_DIR}/include)
add_test(NAME language/misuse COMMAND Python3::Interpreter ${expect_messages})
add_test(NAME language/misuse:strict COMMAND Python3::Interpreter ${expect_messages} -DTILE2CU_STRICT)

add_test(NAME language/on_device:nvcc
         COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -Werror=all-warnings -Xcompiler=-Wall,-Wextra,-Werror
                 -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90a,code=sm_90a
                 -I${PROJECT_SOURCE_DIR}/runtime/include -c ${CMAKE_CURRENT_SOURCE_DIR}/on_device.cu -o on_device.o)
set_tests_properties(language/on_device:nvcc PROPERTIES LABELS nvcc)

# The reference is built by whichever host compiler is at hand, and the two differ in deduction.
find_program(TILE2CU_GCC g++)
if(TILE2CU_GCC)
  add_test(NAME language/typing:gcc
           COMMAND ${TILE2CU_GCC} -std=c++20 -fsyntax-only -Wall -Wextra -Werror -I${PROJECT_SOURCE_DIR}/runtime/include
                   -isystem ${CUDAToolkit_TARGET_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/typing_test.cpp)
endif()
