find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
find_package(Clang REQUIRED CONFIG HINTS ${LLVM_LIBRARY_DIR}/cmake/clang)

# One static library for each stage, made of every source under its folder.
function(tile2cu_add_stage stage)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${stage}/*.cpp)
  add_library(tile2cu_${stage} STATIC ${sources})
  target_include_directories(tile2cu_${stage} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_include_directories(tile2cu_${stage} SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
  target_compile_options(tile2cu_${stage} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  target_link_libraries(tile2cu_${stage} PUBLIC ${ARGN})
endfunction()

tile2cu_add_stage(ir LLVM)
