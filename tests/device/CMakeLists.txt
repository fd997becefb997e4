# One source, run on the emulator with each timing of asynchronous work, and on the GPU if there is one.
configure_file(wrappers.cu wrappers.cpp COPYONLY)
add_executable(device_wrappers ${CMAKE_CURRENT_BINARY_DIR}/wrappers.cpp)
target_include_directories(device_wrappers PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(device_wrappers PRIVATE tile2cu_on_emulator)
foreach(seed 0 1 2)
  add_test(NAME device/wrappers:seed${seed} COMMAND device_wrappers)
  set_tests_properties(device/wrappers:seed${seed} PROPERTIES ENVIRONMENT TILE2CU_SEED=${seed} LABELS emulator)
endforeach()

# Needs no GPU: ptxas only mentions it when it has to serialise wgmma.
set(gpu_program ${CMAKE_CURRENT_BINARY_DIR}/wrappers_gpu)
add_test(NAME device/wrappers:nvcc
         COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -gencode arch=compute_90a,code=sm_90a -Werror all-warnings
                 -Xptxas -v -I${PROJECT_SOURCE_DIR}/runtime/include ${CMAKE_CURRENT_SOURCE_DIR}/wrappers.cu
                 -o ${gpu_program})
set_tests_properties(device/wrappers:nvcc PROPERTIES FIXTURES_SETUP device_wrappers LABELS emulator
                     FAIL_REGULAR_EXPRESSION "Potential Performance Loss;is injected;[1-9][0-9]* bytes spill")
add_test(NAME device/wrappers:gpu COMMAND ${gpu_program})
set_tests_properties(device/wrappers:gpu PROPERTIES FIXTURES_REQUIRED device_wrappers LABELS emulator
                     SKIP_RETURN_CODE 77)

configure_file(blackwell.cu blackwell.cpp COPYONLY)
add_executable(device_blackwell ${CMAKE_CURRENT_BINARY_DIR}/blackwell.cpp)
target_include_directories(device_blackwell PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(device_blackwell PRIVATE tile2cu_on_emulator)
foreach(arch 100 120)
  foreach(seed 0 1)
    add_test(NAME device/blackwell:sm_${arch}f:seed${seed} COMMAND device_blackwell)
    set_tests_properties(device/blackwell:sm_${arch}f:seed${seed} PROPERTIES LABELS emulator
                         ENVIRONMENT "TILE2CU_SEED=${seed};TILE2CU_ARCH=${arch}0")
  endforeach()
endforeach()
