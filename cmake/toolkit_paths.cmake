# Points the runtime's targets at the CUDA toolkit that this project has found. An installed package records no such
# path, since it may be used on another machine.
function(_tile2cu_use_toolkit runtime emulator)
  list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_include)
  set_property(TARGET ${runtime} PROPERTY TILE2CU_CUDA_INCLUDE_DIRS ${CUDAToolkit_INCLUDE_DIRS})
  # nvcc finds libcu++ by itself.
  target_include_directories(${emulator} SYSTEM INTERFACE "$<BUILD_INTERFACE:${CUDAToolkit_INCLUDE_DIRS}>")
  target_compile_options(${emulator} INTERFACE "$<BUILD_INTERFACE:-isystem${cuda_include}/cccl>")
endfunction()
