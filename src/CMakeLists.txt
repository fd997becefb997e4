find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
find_package(Clang REQUIRED CONFIG HINTS ${LLVM_LIBRARY_DIR}/cmake/clang)

# One static library for each stage, made of every source under its folder.
function(tile2cu_add_stage stage)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${stage}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(tile2cu_${stage} STATIC ${sources})
  target_include_directories(tile2cu_${stage} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_include_directories(tile2cu_${stage} SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
  target_compile_options(tile2cu_${stage} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  target_link_libraries(tile2cu_${stage} PUBLIC ${ARGN})
endfunction()

tile2cu_add_stage(ir LLVM)
tile2cu_add_stage(frontend tile2cu_ir clang-cpp)

# Clang's headers take most of the time that a file of the front end needs to compile.
target_precompile_headers(tile2cu_frontend PRIVATE
  <clang/AST/ASTContext.h> <clang/AST/Attr.h> <clang/AST/DeclTemplate.h> <clang/AST/ExprCXX.h> <clang/AST/StmtCXX.h>
  <clang/Basic/SourceManager.h> <clang/Lex/Preprocessor.h>)
target_compile_options(tile2cu_frontend PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")

# Where tile2cu looks when it finds nothing beside its own binary.
set_property(SOURCE frontend/installation.cpp PROPERTY SKIP_PRECOMPILE_HEADERS ON)
set_property(SOURCE frontend/installation.cpp PROPERTY COMPILE_DEFINITIONS
  TILE2CU_RUNTIME_INCLUDE_DIR="${PROJECT_SOURCE_DIR}/runtime/include"
  TILE2CU_CUDA_TOOLKIT_DIR="${CUDAToolkit_BIN_DIR}/.."
  TILE2CU_CLANG_RESOURCE_DIR="${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}")

tile2cu_add_stage(driver tile2cu_frontend $<TARGET_NAME_IF_EXISTS:tile2cu_transforms>
                  $<TARGET_NAME_IF_EXISTS:tile2cu_codegen>)

add_executable(tile2cu driver/main.cpp)
target_compile_definitions(tile2cu PRIVATE TILE2CU_VERSION="${PROJECT_VERSION}")
target_link_libraries(tile2cu PRIVATE tile2cu_driver)
if(NOT TARGET tile2cu_codegen)
  target_link_options(tile2cu PRIVATE LINKER:--unresolved-symbols=ignore-in-object-files,-z,lazy)
endif()
