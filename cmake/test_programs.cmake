# Self-checking tile programs as tests: a program passes by exiting with 0, and is skipped with 77.
include_guard(GLOBAL)

# Each way to run a program is a test label, and has a target programs_<way> that builds its programs.
foreach(way reference sm_90a sm_80 sm_100f sm_120f gpu_sm_90a gpu_sm_80)
  add_custom_target(programs_${way})
endforeach()

# By default precompiled headers count as the system's, where compilers and linters say nothing.
set(CMAKE_PCH_PROLOGUE "")

# Headers take most of the time that a program needs to compile, so the first of each way compiles them for all.
function(_tile2cu_share_headers target way)
  get_property(first GLOBAL PROPERTY tile2cu_headers_of_${way})
  if(first)
    target_precompile_headers(${target} REUSE_FROM ${first})
    return()
  endif()
  set_property(GLOBAL PROPERTY tile2cu_headers_of_${way} ${target})
  target_precompile_headers(${target} PRIVATE <tile2cu/runtime.h> <tile2cu/tile.h> <cuda_bf16.h> <cuda_fp16.h>
                                              <algorithm> <random> <string> <vector>)
endfunction()

function(_tile2cu_add_run name way target)
  add_dependencies(programs_${way} ${target})
  add_test(NAME ${name}:${way} COMMAND ${target})
  set_tests_properties(${name}:${way} PROPERTIES LABELS ${way} SKIP_RETURN_CODE 77 TIMEOUT 300)
endfunction()

# Sets own_archs, own_nvcc_flags and own_options from the program's lines that start with "// options:".
function(_tile2cu_read_options source)
  file(STRINGS ${source} lines REGEX "^// options:")
  string(REGEX REPLACE ";?// options:" "" text "${lines}")
  string(REGEX REPLACE "(--arch|-Xnvcc) +" "\\1=" text "${text}")
  separate_arguments(words UNIX_COMMAND "${text}")
  foreach(word IN LISTS words)
    if(word MATCHES "^--arch=(.*)")
      string(REPLACE "," ";" archs ${CMAKE_MATCH_1})
    elseif(word MATCHES "^-Xnvcc=(.*)")
      list(APPEND nvcc_flags ${CMAKE_MATCH_1})
    else()
      list(APPEND options ${word})
    endif()
  endforeach()
  set(own_archs "${archs}" PARENT_SCOPE)
  set(own_nvcc_flags "${nvcc_flags}" PARENT_SCOPE)
  set(own_options "${options}" PARENT_SCOPE)
endfunction()

# The architectures follow the mode.
function(_tile2cu_add_program_test name source way mode)
  string(MAKE_C_IDENTIFIER "${name}_${way}" target)
  add_executable(${target})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests/acceptance)
  if(own_options)
    list(PREPEND own_options OPTIONS)
  endif()
  tile2cu_sources(${target} ${source} ON ${mode} ARCH ${ARGN} ${own_options})
  if(mode STREQUAL "gpu")
    target_compile_options(${target} PRIVATE ${own_nvcc_flags})
    if(own_nvcc_flags MATCHES "(^|;)-(arch|gencode)")
      # After tile2cu_sources has set them.
      cmake_language(EVAL CODE "cmake_language(DEFER CALL set_target_properties ${target} PROPERTIES
                                               CUDA_ARCHITECTURES OFF)")
    endif()
  endif()
  # GCC cannot use them after the forced include of the prelude.
  if(NOT mode STREQUAL "gpu" AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    _tile2cu_share_headers(${target} ${way})
  endif()
  _tile2cu_add_run(${name} ${way} ${target})
endfunction()

# Adds the tests <name>:<way> for one program.
function(tile2cu_add_program_tests name source)
  _tile2cu_read_options(${source})
  file(STRINGS ${source} needs_hopper REGEX "tile2cu::cluster\\(|^// Not for sm_80")
  if(TILE2CU_GPU_TESTS AND own_archs)
    _tile2cu_add_program_test(${name} ${source} gpu_sm_90a gpu ${own_archs})
  elseif(TILE2CU_GPU_TESTS)
    _tile2cu_add_program_test(${name} ${source} gpu_sm_90a gpu sm_90a)
    if(NOT needs_hopper)
      _tile2cu_add_program_test(${name} ${source} gpu_sm_80 gpu sm_80)
    endif()
  endif()
  if(source MATCHES "\\.gpu\\.cu$")
    return()
  endif()

  _tile2cu_add_program_test(${name} ${source} reference reference sm_90a)
  # The code for the two architectures differs most where there is a matrix product.
  file(STRINGS ${source} products REGEX "(mma[a-z0-9_]*|matmul)\\(")
  # Between them, these take each of Blackwell's ways to a product.
  set(on_blackwell "examples/(attention|attention_backward|convolution|matmul)|block_scales|cluster_products|roles_matmul|tensor_memory")
  set(others)
  if((products OR TILE2CU_EXHAUSTIVE_TESTS) AND NOT needs_hopper)
    list(APPEND others sm_80)
  endif()
  if(name MATCHES "(${on_blackwell})$" OR TILE2CU_EXHAUSTIVE_TESTS)
    list(APPEND others sm_100f sm_120f)
  endif()
  # Their own arrays or channels need more than 99 KiB.
  if(name MATCHES "(launch/small_gpus|roles/products)$")
    list(REMOVE_ITEM others sm_120f)
  endif()
  # One program serves all, which spares a parse.
  _tile2cu_add_program_test(${name} ${source} sm_90a emulator sm_90a ${others})
  string(MAKE_C_IDENTIFIER "${name}_sm_90a" target)
  foreach(arch IN LISTS others)
    _tile2cu_add_run(${name} ${arch} ${target})
    string(REGEX MATCH "[0-9]+" number ${arch})
    set_tests_properties(${name}:${arch} PROPERTIES ENVIRONMENT TILE2CU_ARCH=${number}0)
  endforeach()
endfunction()
