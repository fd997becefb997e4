cmake_minimum_required(VERSION 3.22)
project(tile2cu VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

option(TILE2CU_BUILD_TESTS "Build the tests and the examples" ${PROJECT_IS_TOP_LEVEL})

find_package(CUDAToolkit 13 REQUIRED)

add_subdirectory(src)

if(TILE2CU_BUILD_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  add_subdirectory(tests)
endif()
