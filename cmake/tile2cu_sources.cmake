# tile2cu_sources(<target> <file>... [ON gpu|emulator|reference] [ARCH <arch>...])
#
# Translates tile programs at build time and adds the results to a target. See docs/cmake.md.
include_guard(GLOBAL)

# The architectures to translate for: those given, else the target's CUDA_ARCHITECTURES, else sm_90a.
function(_tile2cu_architectures result target given)
  if(given)
    set(${result} ${given} PARENT_SCOPE)
    return()
  endif()
  get_target_property(entries ${target} CUDA_ARCHITECTURES)
  if(NOT entries)
    set(entries 90a)
  endif()
  set(architectures "")
  foreach(entry IN LISTS entries)
    if(NOT entry MATCHES "^([0-9]+)(a?)(-real|-virtual)?$" OR CMAKE_MATCH_1 LESS 80)
      message(FATAL_ERROR "tile2cu_sources: ${target} has \"${entry}\" in CUDA_ARCHITECTURES. "
                          "List architectures from 80 up, such as \"80;90a\", or pass ARCH.")
    endif()
    list(APPEND architectures sm_${CMAKE_MATCH_1}${CMAKE_MATCH_2})
  endforeach()
  list(REMOVE_DUPLICATES architectures)
  set(${result} ${architectures} PARENT_SCOPE)
endfunction()

# The target's -I and -D flags, without those that only the compiler of the generated code may see.
function(_tile2cu_preprocessor_flags result target)
  get_target_property(own_folders tile2cu_runtime INTERFACE_INCLUDE_DIRECTORIES)
  list(TRANSFORM own_folders REPLACE "^\\$<BUILD_INTERFACE:(.*)>$" "\\1")
  list(APPEND own_folders ${CUDAToolkit_INCLUDE_DIRS})
  list(FILTER own_folders EXCLUDE REGEX "^\\$<")
  list(TRANSFORM own_folders REPLACE "[^A-Za-z0-9/_]" ".")
  list(JOIN own_folders "|" own_pattern)
  set(folders "$<FILTER:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,EXCLUDE,^(${own_pattern})$>")
  set(mode_macros "^TILE2CU_(ON_CPU|REFERENCE|EMULATED_ARCH)")
  set(macros "$<FILTER:$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>,EXCLUDE,${mode_macros}>")
  set(${result}
      "$<$<BOOL:${folders}>:-I$<JOIN:${folders},$<SEMICOLON>-I>>"
      "$<$<BOOL:${macros}>:-D$<JOIN:${macros},$<SEMICOLON>-D>>" PARENT_SCOPE)
endfunction()

function(_tile2cu_prepare_for_gpu target architectures are_given)
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(NOT CUDA IN_LIST languages)
    message(FATAL_ERROR "tile2cu_sources: ${target} is for the GPU, so call enable_language(CUDA) first.")
  endif()
  get_target_property(present ${target} CUDA_ARCHITECTURES)
  if(are_given OR NOT present)
    list(TRANSFORM architectures REPLACE "^sm_" "")
    set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES "${architectures}")
  endif()
  if(cuda_std_20 IN_LIST CMAKE_CUDA_COMPILE_FEATURES)
    target_compile_features(${target} PRIVATE cuda_std_20)
  else()
    # CMake before 3.25.2 does not know nvcc's flag for C++20, and must be kept from choosing another.
    set_target_properties(${target} PROPERTIES CUDA_STANDARD_REQUIRED OFF CUDA_EXTENSIONS ON CUDA_STANDARD 17)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
  endif()
  target_link_libraries(${target} PRIVATE tile2cu_runtime)
endfunction()

function(_tile2cu_prepare_for_cpu target mode architectures)
  list(GET architectures 0 emulated)
  string(REGEX MATCH "[0-9]+" number ${emulated})
  target_compile_definitions(${target} PRIVATE TILE2CU_EMULATED_ARCH=${number}0)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_link_libraries(${target} PRIVATE tile2cu_on_${mode})
endfunction()

function(tile2cu_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "ON" "ARCH")
  if(NOT arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "usage: tile2cu_sources(<target> <file>... [ON gpu|emulator|reference] [ARCH <arch>...])")
  endif()
  set(mode gpu)
  if(DEFINED arg_ON)
    set(mode ${arg_ON})
  endif()
  if(NOT mode MATCHES "^(gpu|emulator|reference)$")
    message(FATAL_ERROR "tile2cu_sources: ON takes gpu, emulator or reference, not \"${mode}\".")
  endif()

  _tile2cu_architectures(architectures ${target} "${arg_ARCH}")
  if(mode STREQUAL "gpu")
    _tile2cu_prepare_for_gpu(${target} "${architectures}" "${arg_ARCH}")
    set(extension cu)
  else()
    _tile2cu_prepare_for_cpu(${target} ${mode} "${architectures}")
    set(extension cpp)
  endif()
  _tile2cu_preprocessor_flags(flags ${target})
  list(JOIN architectures "," architecture_list)

  foreach(file IN LISTS arg_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH file NORMALIZE OUTPUT_VARIABLE source)
    # The output mirrors the source's path, so that files of one name in different folders stay apart.
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE relative)
    string(REPLACE "../" "__/" relative "${relative}")
    set(output "${CMAKE_CURRENT_BINARY_DIR}/${target}.tile2cu/${relative}")
    cmake_path(REPLACE_EXTENSION output LAST_ONLY ${extension})
    cmake_path(GET output PARENT_PATH output_folder)
    add_custom_command(
      OUTPUT "${output}"
      COMMAND ${CMAKE_COMMAND} -E make_directory "${output_folder}"
      COMMAND tile2cu "${source}" -o "${output}" --on ${mode} --arch ${architecture_list} "${flags}"
              -MD -MF "${output}.d"
      DEPENDS tile2cu "${source}"
      DEPFILE "${output}.d"
      COMMENT "Translating ${file} (${mode}, ${architecture_list})"
      COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE "${output}")
  endforeach()
endfunction()
