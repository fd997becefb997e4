# Nothing here needs LLVM or the compiler.

add_library(tile2cu_runtime INTERFACE)
target_include_directories(tile2cu_runtime INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                     $<INSTALL_INTERFACE:lib/tile2cu/include>)
target_compile_features(tile2cu_runtime INTERFACE cxx_std_20)

find_package(Threads REQUIRED)
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost CONFIG REQUIRED COMPONENTS context)

# The emulator's library holds the three switches of Boost.Context, so that its users need no Boost.
get_target_property(boost_archive Boost::context LOCATION)
set(boost_folder ${CMAKE_CURRENT_BINARY_DIR}/boost_context)
if(NOT EXISTS ${boost_folder})
  file(MAKE_DIRECTORY ${boost_folder})
  execute_process(COMMAND ${CMAKE_AR} x ${boost_archive} WORKING_DIRECTORY ${boost_folder} COMMAND_ERROR_IS_FATAL ANY)
endif()
file(GLOB boost_objects ${boost_folder}/make_*.o ${boost_folder}/jump_*.o ${boost_folder}/ontop_*.o)

# Takes the place of libcudart.
file(GLOB emulator_sources CONFIGURE_DEPENDS emulator/*.cpp)
add_library(tile2cu_emulator STATIC ${emulator_sources} ${boost_objects})
tile2cu_group_sources(tile2cu_emulator)
set_target_properties(tile2cu_emulator PROPERTIES POSITION_INDEPENDENT_CODE ON
                                                  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_include_directories(tile2cu_emulator SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(tile2cu_emulator PUBLIC TILE2CU_ON_CPU)
# Every emulated access runs through this library, so it is optimised in every build type.
target_compile_options(tile2cu_emulator PRIVATE -O2 -fno-strict-aliasing)
target_precompile_headers(tile2cu_emulator PRIVATE <algorithm> <boost/context/fiber.hpp> <deque> <functional> <map>
                                                   <mutex> <string> <unordered_map> <vector>)
target_link_libraries(tile2cu_emulator PUBLIC tile2cu_runtime
                      PRIVATE $<BUILD_INTERFACE:Boost::headers> Threads::Threads ${CMAKE_DL_LIBS})
# Each shared library keeps to its own emulator, even in a process that has loaded another one or the real runtime.
target_compile_options(tile2cu_emulator PUBLIC $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-gnu-unique>)
target_link_options(tile2cu_emulator INTERFACE
                    $<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>>:LINKER:-Bsymbolic>)

add_library(tile2cu_lazy STATIC lazy/compile.cpp)
set_target_properties(tile2cu_lazy PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                              ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_options(tile2cu_lazy PRIVATE -O1)
target_link_libraries(tile2cu_lazy PRIVATE tile2cu_runtime)

include(../cmake/toolkit_paths.cmake)
_tile2cu_use_toolkit(tile2cu_runtime tile2cu_emulator)

# For targets whose CUDA sources the host compiler builds. Define TILE2CU_EMULATED_ARCH for another device than 900.
function(tile2cu_add_cpu_mode mode)
  set(options "SHELL:-include tile2cu/emulator/prelude.h" -gdwarf-4 -g1 -fno-strict-aliasing -ffp-contract=off
              -fno-optimize-sibling-calls -Wno-unknown-pragmas $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed> ${ARGN})
  list(TRANSFORM options REPLACE "^(.+)$" "$<$<COMPILE_LANGUAGE:CXX>:\\1>")
  add_library(tile2cu_on_${mode} INTERFACE)
  target_compile_options(tile2cu_on_${mode} INTERFACE ${options})
  target_link_libraries(tile2cu_on_${mode} INTERFACE tile2cu_emulator)
endfunction()

tile2cu_add_cpu_mode(reference)
target_compile_definitions(tile2cu_on_reference INTERFACE TILE2CU_REFERENCE)

# -fsanitize=thread is for compiling only: the emulator supplies the hooks, in place of the sanitizer's runtime.
tile2cu_add_cpu_mode(emulator -fsanitize=thread
  "$<$<CXX_COMPILER_ID:GNU>:SHELL:--param=tsan-distinguish-volatile=1 --param=tsan-instrument-func-entry-exit=0 -Wno-tsan>"
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-mllvm -tsan-distinguish-volatile -fno-sanitize-thread-func-entry-exit>")

# The names that an installed package has.
foreach(name runtime emulator on_emulator on_reference)
  add_library(tile2cu::${name} ALIAS tile2cu_${name})
  set_target_properties(tile2cu_${name} PROPERTIES EXPORT_NAME ${name})
endforeach()
