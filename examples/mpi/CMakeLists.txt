# A project of its own, for an installed tile2cu:
#   cmake -S examples/mpi -B halo -DMACHINE=gpu && cmake --build halo && mpirun -n 2 halo/halo_exchange
cmake_minimum_required(VERSION 3.22)
project(halo_exchange LANGUAGES C CXX)

set(MACHINE emulator CACHE STRING "What runs the kernels: gpu, emulator or reference")
if(MACHINE STREQUAL "gpu")
  set(CMAKE_CUDA_ARCHITECTURES "80;90a" CACHE STRING "The GPUs to compile for")
  enable_language(CUDA)
endif()
if(NOT TARGET tile2cu::tile2cu)
  find_package(tile2cu REQUIRED)
endif()
find_package(MPI REQUIRED COMPONENTS C)

add_executable(halo_exchange main.c)
tile2cu_sources(halo_exchange blur.cu ON ${MACHINE} EXPORT blur HEADER blur.h)
target_link_libraries(halo_exchange PRIVATE MPI::MPI_C)
