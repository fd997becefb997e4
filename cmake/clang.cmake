# The target tile2cu_clang: Clang's libraries and LLVM's. Linked statically, they make an installation complete.
find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
find_package(Clang REQUIRED CONFIG HINTS ${LLVM_LIBRARY_DIR}/cmake/clang)

file(GLOB clang_archives ${LLVM_LIBRARY_DIR}/libclang[A-Z]*.a)
file(GLOB llvm_archives ${LLVM_LIBRARY_DIR}/libLLVM[A-Z]*.a)
find_library(TILE2CU_STATIC_ZLIB libz.a)
find_library(TILE2CU_STATIC_ZSTD libzstd.a)
set(has_archives OFF)
if(clang_archives AND llvm_archives AND TILE2CU_STATIC_ZLIB AND TILE2CU_STATIC_ZSTD)
  set(has_archives ON)
endif()
option(TILE2CU_STATIC_CLANG "Put Clang into the compiler, so that it runs without the system's" ${has_archives})

add_library(tile2cu_clang INTERFACE)
if(TILE2CU_STATIC_CLANG)
  # Their own targets lead to the shared LLVM, and to libraries that only its unused parts need.
  target_link_libraries(tile2cu_clang INTERFACE -Wl,--start-group ${clang_archives} ${llvm_archives} -Wl,--end-group
                                                ${TILE2CU_STATIC_ZLIB} ${TILE2CU_STATIC_ZSTD} ${CMAKE_DL_LIBS})
  target_link_options(tile2cu_clang INTERFACE LINKER:--gc-sections)
else()
  target_link_libraries(tile2cu_clang INTERFACE clang-cpp LLVM)
endif()
