# The options of emulated.py, for the suites that generate their programs.
list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_include)
cmake_path(GET cuda_include PARENT_PATH cuda_folder)
set(emulated_tools --build ${PROJECT_BINARY_DIR} --cuda ${cuda_folder})

file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

if(NOT TARGET tile2cu OR NOT TARGET tile2cu_on_emulator)
  return()
endif()

file(GLOB_RECURSE programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} acceptance/*.cu programs/*.cu)
foreach(program IN LISTS programs)
  cmake_path(REMOVE_EXTENSION program OUTPUT_VARIABLE name)
  if(program MATCHES "/rejected/")
    add_test(NAME ${name} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/expect_rejection.py
                                  $<TARGET_FILE:tile2cu> ${CMAKE_CURRENT_SOURCE_DIR}/${program})
    set_tests_properties(${name} PROPERTIES LABELS rejected)
  else()
    tile2cu_add_program_tests(${name} ${program})
    # Where the program itself runs things side by side, the other timings of asynchronous work, with shuffled warps.
    if(program MATCHES "/(irregular|warps|roles|shared)[/_]" AND NOT program MATCHES "\\.gpu\\.cu$")
      string(MAKE_C_IDENTIFIER "${name}_sm_90a" target)
      foreach(seed 4 5)
        add_test(NAME ${name}:seed${seed} COMMAND ${target})
        set_tests_properties(${name}:seed${seed} PROPERTIES LABELS seeds ENVIRONMENT TILE2CU_SEED=${seed} TIMEOUT 300)
      endforeach()
    endif()
    file(STRINGS ${program} wants_nvcc REGEX "^// nvcc compiles this cleanly")
    if(wants_nvcc)
      add_test(NAME ${name}:nvcc
               COMMAND Python3::Interpreter -m tests.expect_clean_compile ${CUDAToolkit_NVCC_EXECUTABLE}
                       --program $<TARGET_FILE:tile2cu> ${CMAKE_CURRENT_SOURCE_DIR}/${program}
               WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
      set_tests_properties(${name}:nvcc PROPERTIES LABELS nvcc)
    endif()
  endif()
endforeach()
