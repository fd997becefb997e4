# PTX on the emulator's model: Triton's kernels check that model, and nvcc's PTX of tile2cu's output checks the wrappers.
file(GLOB sources CONFIGURE_DEPENDS interpreter/*.cpp)
add_library(ptx_interpreter OBJECT ${sources} cuda_runtime.cpp misreadings.cpp)
set_target_properties(ptx_interpreter PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(ptx_interpreter PUBLIC ${PROJECT_SOURCE_DIR}/runtime/emulator)
target_compile_options(ptx_interpreter PRIVATE -O1 -fno-strict-aliasing)
target_link_libraries(ptx_interpreter PUBLIC tile2cu_emulator)
target_link_options(ptx_interpreter PUBLIC LINKER:--wrap=cudaFuncGetAttributes)

add_executable(run_kernel run_kernel.cpp)
target_link_libraries(run_kernel PRIVATE ptx_interpreter)

# scripts/setup installs this release of Triton apart, since PyTorch brings another.
set(tools ${PROJECT_SOURCE_DIR}/.cache/tools)
if(EXISTS ${tools}/oracle/triton)
  add_test(NAME ptx/triton COMMAND ${tools}/venv/bin/python3 -m unittest tests.ptx.test_triton
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(ptx/triton PROPERTIES LABELS ptx ENVIRONMENT
    "PYTHONPATH=${tools}/oracle;RUN_KERNEL=$<TARGET_FILE:run_kernel>;TRITON_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/triton")
else()
  message(WARNING "No test of the emulator against Triton's kernels: run scripts/setup --tests.")
endif()

# Runs a self-checking program with its own host code, and its kernels as PTX.
function(add_ptx_test source arch)
  cmake_path(GET source STEM stem)
  add_test(NAME ptx/${stem}:${arch}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/interpret.sh ${PROJECT_SOURCE_DIR}/${source} ${arch}
                   $<TARGET_OBJECTS:ptx_interpreter> $<TARGET_FILE:tile2cu_emulator>)
  set_tests_properties(ptx/${stem}:${arch} PROPERTIES LABELS ptx TIMEOUT 600 ENVIRONMENT
    "TILE2CU=$<TARGET_FILE:tile2cu>;NVCC=${CUDAToolkit_NVCC_EXECUTABLE};CXX=${CMAKE_CXX_COMPILER}")
endfunction()

add_ptx_test(tests/device/wrappers.cu sm_90a)
add_ptx_test(tests/device/blackwell.cu sm_100f)
add_ptx_test(tests/device/blackwell.cu sm_120f)
add_ptx_test(examples/matmul.cu sm_100f)
add_ptx_test(examples/matmul.cu sm_80)
if(TILE2CU_EXHAUSTIVE_TESTS)
  foreach(arch sm_80 sm_89 sm_90 sm_90a sm_100 sm_100f sm_103a sm_120 sm_120f sm_121a)
    add_ptx_test(examples/attention.cu ${arch})
    add_ptx_test(examples/convolution.cu ${arch})
    add_ptx_test(tests/programs/products/block_scales.cu ${arch})
  endforeach()
endif()
