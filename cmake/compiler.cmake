# The compiler: its stages and its executable.
include(${CMAKE_CURRENT_LIST_DIR}/clang.cmake)

# One static library for each stage, made of every source under its folder.
function(tile2cu_add_stage stage)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${stage}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(tile2cu_${stage} STATIC ${sources})
  tile2cu_group_sources(tile2cu_${stage})
  target_include_directories(tile2cu_${stage} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_include_directories(tile2cu_${stage} SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
  target_compile_options(tile2cu_${stage} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  target_compile_options(tile2cu_${stage} PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
  # Without a build type the passes would be five times as slow.
  target_compile_options(tile2cu_${stage} PRIVATE $<$<CONFIG:>:-O1>)
  target_link_libraries(tile2cu_${stage} PUBLIC ${ARGN})
endfunction()

# Lets a stage include each file's text as "embedded/<its name>.inc".
function(tile2cu_embed stage pattern)
  file(GLOB files CONFIGURE_DEPENDS ${pattern})
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  foreach(file IN LISTS files)
    cmake_path(GET file FILENAME name)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.inc)
    add_custom_command(OUTPUT ${output} COMMAND ${CMAKE_COMMAND} -DINPUT=${file} -DOUTPUT=${output} -P ${script}
                       DEPENDS ${file} ${script} COMMENT "Embedding ${name}" VERBATIM)
    target_sources(tile2cu_${stage} PRIVATE ${output})
  endforeach()
  target_include_directories(tile2cu_${stage} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

tile2cu_add_stage(ir tile2cu_clang)
tile2cu_add_stage(transforms tile2cu_ir)
tile2cu_add_stage(codegen tile2cu_ir)
tile2cu_add_stage(cache tile2cu_ir)
tile2cu_add_stage(frontend tile2cu_cache)

target_precompile_headers(tile2cu_frontend PRIVATE
  <clang/AST/ASTContext.h> <clang/AST/Attr.h> <clang/AST/DeclTemplate.h> <clang/AST/ExprCXX.h> <clang/AST/StmtCXX.h>
  <clang/Basic/SourceManager.h> <clang/Lex/Preprocessor.h>)
target_precompile_headers(tile2cu_ir PRIVATE
  <llvm/ADT/DenseSet.h> <llvm/ADT/MapVector.h> <llvm/ADT/STLExtras.h> <llvm/ADT/StringExtras.h> <llvm/ADT/StringSet.h>
  <llvm/ADT/ilist.h> <llvm/Support/raw_ostream.h> <cmath> <deque> <map> <memory> <numeric> <set> <variant>)
target_precompile_headers(tile2cu_transforms REUSE_FROM tile2cu_ir)
target_precompile_headers(tile2cu_codegen REUSE_FROM tile2cu_ir)
target_precompile_headers(tile2cu_cache REUSE_FROM tile2cu_ir)

# Where tile2cu looks when it finds nothing beside its own binary.
set_property(SOURCE frontend/installation.cpp PROPERTY SKIP_PRECOMPILE_HEADERS ON)
set_property(SOURCE frontend/installation.cpp PROPERTY COMPILE_DEFINITIONS
  TILE2CU_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  TILE2CU_CUDA_TOOLKIT_DIR="${CUDAToolkit_BIN_DIR}/.."
  TILE2CU_CLANG_RESOURCE_DIR="${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}")

tile2cu_add_stage(driver tile2cu_frontend tile2cu_transforms tile2cu_codegen)
tile2cu_embed(driver driver/report/page/*)
tile2cu_embed(driver driver/tune/measure.py)
tile2cu_embed(driver driver/selftest/selftest.sh)
target_precompile_headers(tile2cu_driver REUSE_FROM tile2cu_ir)

add_executable(tile2cu driver/main.cpp)
add_executable(tile2cu::tile2cu ALIAS tile2cu)
target_compile_definitions(tile2cu PRIVATE TILE2CU_VERSION="${PROJECT_VERSION}")
target_link_libraries(tile2cu PRIVATE tile2cu_driver)
add_dependencies(tile2cu tile2cu_lazy)
