# Nothing here needs LLVM or the compiler.

add_library(tile2cu_runtime INTERFACE)
target_include_directories(tile2cu_runtime INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(tile2cu_runtime INTERFACE cxx_std_20)

find_package(Threads REQUIRED)
find_package(Boost CONFIG REQUIRED COMPONENTS context)

# Takes the place of libcudart.
file(GLOB emulator_sources CONFIGURE_DEPENDS emulator/*.cpp)
add_library(tile2cu_emulator STATIC ${emulator_sources})
set_target_properties(tile2cu_emulator PROPERTIES POSITION_INDEPENDENT_CODE ON
                                                  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_include_directories(tile2cu_emulator SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(tile2cu_emulator PUBLIC TILE2CU_ON_CPU)
# Every emulated access runs through this library, so it is optimised in every build type.
target_compile_options(tile2cu_emulator PRIVATE -O2 -fno-strict-aliasing)
target_link_libraries(tile2cu_emulator PUBLIC tile2cu_runtime PRIVATE Boost::context Threads::Threads ${CMAKE_DL_LIBS})

# For targets whose CUDA sources the host compiler builds. Define TILE2CU_EMULATED_ARCH for another device than 900.
set(on_cpu_options "SHELL:-include tile2cu/emulator/prelude.h" -g1 -fno-strict-aliasing -ffp-contract=off
                   -fno-optimize-sibling-calls -Wno-unknown-pragmas $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
# nvcc finds libcu++ by itself.
list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_include)
list(APPEND on_cpu_options "-isystem${cuda_include}/cccl")

add_library(tile2cu_on_reference INTERFACE)
target_compile_definitions(tile2cu_on_reference INTERFACE TILE2CU_REFERENCE)
target_compile_options(tile2cu_on_reference INTERFACE ${on_cpu_options})
target_link_libraries(tile2cu_on_reference INTERFACE tile2cu_emulator)

# -fsanitize=thread is for compiling only: the emulator supplies the hooks, in place of the sanitizer's runtime.
add_library(tile2cu_on_emulator INTERFACE)
target_compile_options(tile2cu_on_emulator INTERFACE ${on_cpu_options} -fsanitize=thread
  "$<$<CXX_COMPILER_ID:GNU>:--param=tsan-distinguish-volatile=1;--param=tsan-instrument-func-entry-exit=0;-Wno-tsan>"
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-mllvm -tsan-distinguish-volatile -fno-sanitize-thread-func-entry-exit>")
target_link_libraries(tile2cu_on_emulator INTERFACE tile2cu_emulator)
