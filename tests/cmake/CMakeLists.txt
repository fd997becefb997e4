if(NOT TARGET tile2cu OR NOT TARGET tile2cu_emulator)
  return()
endif()

add_test(NAME cmake/tile2cu_sources
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_project.py ${CMAKE_COMMAND}
                 -G ${CMAKE_GENERATOR} -DCMAKE_CUDA_COMPILER=${CUDAToolkit_NVCC_EXECUTABLE}
                 -DTILE2CU_SOURCE_DIR=${PROJECT_SOURCE_DIR} -DTILE2CU_PROGRAM=$<TARGET_FILE:tile2cu>)
