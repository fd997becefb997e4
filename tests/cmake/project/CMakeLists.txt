# A user's project, around a compiler that is already built.
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES CXX CUDA)

find_package(CUDAToolkit REQUIRED)
add_executable(tile2cu IMPORTED)
set_target_properties(tile2cu PROPERTIES IMPORTED_LOCATION ${TILE2CU_PROGRAM})
add_subdirectory(${TILE2CU_SOURCE_DIR}/runtime runtime EXCLUDE_FROM_ALL)
include(${TILE2CU_SOURCE_DIR}/cmake/tile2cu_sources.cmake)

add_library(settings INTERFACE)
target_include_directories(settings INTERFACE include)

add_executable(fill)
set_target_properties(fill PROPERTIES CUDA_ARCHITECTURES "80;90a-real")
tile2cu_sources(fill fill.cu)
target_link_libraries(fill PRIVATE settings)
target_compile_definitions(fill PRIVATE FILL_VALUE=4321)
