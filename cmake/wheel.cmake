# What pip builds: the Python package, and the compiler too if this machine has what that needs.
set(TILE2CU_WHEEL_COMPILER AUTO CACHE STRING "Whether the wheel holds the compiler: ON, OFF or AUTO")
set(TILE2CU_BUILD_TESTS OFF CACHE BOOL "")

add_subdirectory(runtime/python)

set(wheel_has_compiler ${TILE2CU_WHEEL_COMPILER})
if(TILE2CU_WHEEL_COMPILER STREQUAL "AUTO")
  find_package(LLVM 22.1 QUIET CONFIG HINTS /usr/lib/llvm-22)
  find_package(CUDAToolkit 13 QUIET)
  find_package(Boost QUIET CONFIG COMPONENTS context)
  set(wheel_has_compiler OFF)
  if(LLVM_FOUND AND EXISTS ${LLVM_INCLUDE_DIR}/clang/AST AND CUDAToolkit_FOUND AND Boost_FOUND)
    set(wheel_has_compiler ON)
  else()
    message(WARNING "The compiler needs Clang 22, CUDA 13 and Boost.Context, so this wheel will be without it.")
  endif()
endif()
