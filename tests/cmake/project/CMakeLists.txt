# A user's project. It is copied out of the checkout before it is built.
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES C CXX)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(tile2cu GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(tile2cu)
else()
  find_package(tile2cu 0.1 REQUIRED)
endif()
if(MACHINE STREQUAL "gpu")
  enable_language(CUDA)
endif()

add_library(settings INTERFACE)
target_include_directories(settings INTERFACE include)

# Its settings come after the call.
add_library(kernels STATIC)
tile2cu_sources(kernels fill.cu ON ${MACHINE} EXPORT "fill<int, 128>" HEADER fill.h TUNING fill.tuning.json)
set_target_properties(kernels PROPERTIES CUDA_ARCHITECTURES "80;90a-real")
target_link_libraries(kernels PRIVATE settings)
target_compile_definitions(kernels PRIVATE FILL_VALUE=4321)

add_executable(app main.c)
target_link_libraries(app PRIVATE kernels)
