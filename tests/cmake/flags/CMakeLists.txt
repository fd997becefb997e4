# Gives a tile file a macro in every way that CMake has. It is copied out of the checkout before it is built.
cmake_minimum_required(VERSION 3.22)
project(flags LANGUAGES CXX)
find_package(tile2cu REQUIRED)
if(MACHINE STREQUAL "gpu")
  set(CMAKE_CUDA_ARCHITECTURES 80)
  enable_language(CUDA)
endif()

add_compile_definitions(BY_FOLDER)
add_definitions(-DBY_OLD_COMMAND -UREMOVED)
add_library(settings INTERFACE)
target_compile_options(settings INTERFACE -DBY_INTERFACE)
add_subdirectory(kernels)

# After the folder that made the target.
target_compile_definitions(kernels PRIVATE BY_PARENT)
set_target_properties(kernels PROPERTIES CUDA_ARCHITECTURES "90a-real;103f")

file(WRITE ${CMAKE_BINARY_DIR}/main.cpp "int report(); int main() { return report(); }")
add_executable(app ${CMAKE_BINARY_DIR}/main.cpp)
target_link_libraries(app PRIVATE kernels)
