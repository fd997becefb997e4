if(NOT TARGET tile2cu OR NOT TARGET tile2cu_on_emulator)
  return()
endif()

foreach(suite images output)
  add_test(NAME launch/${suite} COMMAND Python3::Interpreter -m unittest -v tests.launch.test_${suite}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(launch/${suite} PROPERTIES TIMEOUT 600
                       ENVIRONMENT "TILE2CU=$<TARGET_FILE:tile2cu>;CUDACXX=${CUDAToolkit_NVCC_EXECUTABLE}")
endforeach()

foreach(arch 86 120)
  add_test(NAME programs/launch/small_gpus:sm_${arch} COMMAND programs_launch_small_gpus_sm_90a)
  set_tests_properties(programs/launch/small_gpus:sm_${arch} PROPERTIES ENVIRONMENT TILE2CU_ARCH=${arch}0 TIMEOUT 300)
endforeach()
