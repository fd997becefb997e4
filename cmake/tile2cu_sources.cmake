# tile2cu_sources(<target> <file>... [ON gpu|emulator|reference] [ARCH <arch>...]
#                 [EXPORT <function>...] [EXPORT_ALL] [HEADER <name>] [TUNING <file>] [OPTIONS <flag>...])
#
# Translates tile programs at build time and adds the results to a target. See docs/cmake.md.
include_guard(GLOBAL)
cmake_policy(VERSION 3.22)

# The entries of the target's CUDA_ARCHITECTURES, with `native` spelled out; 90a if there are none.
function(_tile2cu_cuda_architectures result target)
  get_target_property(entries ${target} CUDA_ARCHITECTURES)
  if(NOT entries)
    set(entries 90a)
  elseif(entries STREQUAL "native" AND CMAKE_CUDA_ARCHITECTURES_NATIVE MATCHES "^[0-9]")
    string(REPLACE "90-real" "90a-real" entries "${CMAKE_CUDA_ARCHITECTURES_NATIVE}")
  endif()
  foreach(entry IN LISTS entries)
    if(NOT entry MATCHES "^([0-9]+)a?(-real|-virtual)?$" OR CMAKE_MATCH_1 LESS 80 OR entry MATCHES "^90($|-)")
      message(FATAL_ERROR "tile2cu_sources: ${target} has \"${entry}\" in CUDA_ARCHITECTURES. "
                          "List architectures from 80 up, with Hopper as 90a, such as \"80;90a\", or pass ARCH.")
    endif()
  endforeach()
  set(${result} ${entries} PARENT_SCOPE)
endfunction()

# Has the target's compiler build for these entries, or the emulator play the first.
function(_tile2cu_compile_for target mode entries)
  if(mode STREQUAL "gpu")
    set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES "${entries}")
  else()
    string(REGEX MATCH "[0-9]+" first "${entries}")
    target_compile_definitions(${target} PRIVATE TILE2CU_EMULATED_ARCH=${first}0)
  endif()
endfunction()

# Runs at the end of the folder, so that CUDA_ARCHITECTURES may be set after tile2cu_sources.
function(_tile2cu_follow_architectures target mode)
  _tile2cu_cuda_architectures(entries ${target})
  _tile2cu_compile_for(${target} ${mode} "${entries}")
  list(TRANSFORM entries REPLACE "^([0-9]+a?).*" "sm_\\1")
  list(REMOVE_DUPLICATES entries)
  list(JOIN entries "," architectures)
  set_target_properties(${target} PROPERTIES TILE2CU_ARCHITECTURES ${architectures})
endfunction()

# The value of --arch.
function(_tile2cu_architectures result target mode given)
  if(given)
    list(JOIN given "," architectures)
    list(TRANSFORM given REPLACE "^sm_" "")
    _tile2cu_compile_for(${target} ${mode} "${given}")
  else()
    cmake_language(EVAL CODE "cmake_language(DEFER CALL _tile2cu_follow_architectures ${target} ${mode})")
    set(architectures "$<TARGET_PROPERTY:${target},TILE2CU_ARCHITECTURES>")
  endif()
  set(${result} ${architectures} PARENT_SCOPE)
endfunction()

# The target's -I and -D flags, without those that only the compiler of the generated code may see.
function(_tile2cu_preprocessor_flags result target)
  get_target_property(own_folders tile2cu::runtime INTERFACE_INCLUDE_DIRECTORIES)
  get_target_property(cuda_folders tile2cu::runtime TILE2CU_CUDA_INCLUDE_DIRS)
  list(TRANSFORM own_folders REPLACE "^\\$<BUILD_INTERFACE:(.*)>$" "\\1")
  list(APPEND own_folders ${cuda_folders})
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

function(_tile2cu_prepare_for_gpu target)
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(NOT CUDA IN_LIST languages)
    message(FATAL_ERROR "tile2cu_sources: ${target} is for the GPU, so call enable_language(CUDA) first.")
  endif()
  if(cuda_std_20 IN_LIST CMAKE_CUDA_COMPILE_FEATURES)
    target_compile_features(${target} PRIVATE cuda_std_20)
  else()
    # CMake before 3.25.2 does not know nvcc's flag for C++20, and must be kept from choosing another.
    set_target_properties(${target} PROPERTIES CUDA_STANDARD_REQUIRED OFF CUDA_EXTENSIONS ON CUDA_STANDARD 17)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
  endif()
  # Tile helpers stay in the output as device functions, and may call constexpr ones.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--expt-relaxed-constexpr>)
  target_link_libraries(${target} PRIVATE tile2cu::runtime)
endfunction()

# Gives the header's path, and lets the target and its users include it.
function(_tile2cu_add_header result target name)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.tile2cu/include")
  cmake_path(ABSOLUTE_PATH name BASE_DIRECTORY "${folder}" OUTPUT_VARIABLE header)
  get_target_property(cuda_folders tile2cu::runtime TILE2CU_CUDA_INCLUDE_DIRS)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  target_include_directories(${target} SYSTEM PUBLIC "$<BUILD_INTERFACE:${cuda_folders}>")
  set(${result} "${header}" PARENT_SCOPE)
endfunction()

# Mirrors the source's path, so that files of one name in different folders stay apart.
function(_tile2cu_output_path result target source extension)
  cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE relative)
  string(REPLACE "../" "__/" relative "${relative}")
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${target}.tile2cu/${relative}")
  cmake_path(REPLACE_EXTENSION output LAST_ONLY ${extension})
  set(${result} "${output}" PARENT_SCOPE)
endfunction()

function(tile2cu_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "EXPORT_ALL" "ON;HEADER;TUNING" "ARCH;EXPORT;OPTIONS")
  list(LENGTH arg_UNPARSED_ARGUMENTS file_count)
  if(file_count EQUAL 0 OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "usage: tile2cu_sources(<target> <file>... [ON gpu|emulator|reference] [ARCH <arch>...] "
                        "[EXPORT <function>...] [EXPORT_ALL] [HEADER <name>] [TUNING <file>] [OPTIONS <flag>...])")
  endif()
  if(file_count GREATER 1 AND (DEFINED arg_EXPORT OR DEFINED arg_HEADER))
    message(FATAL_ERROR "tile2cu_sources: EXPORT and HEADER are for one file; call it once for each.")
  endif()
  set(mode gpu)
  if(DEFINED arg_ON)
    set(mode ${arg_ON})
  endif()
  if(mode STREQUAL "gpu")
    _tile2cu_prepare_for_gpu(${target})
    set(extension cu)
  elseif(mode MATCHES "^(emulator|reference)$")
    target_compile_features(${target} PRIVATE cxx_std_20)
    target_link_libraries(${target} PRIVATE tile2cu::on_${mode})
    set(extension cpp)
  else()
    message(FATAL_ERROR "tile2cu_sources: ON takes gpu, emulator or reference, not \"${mode}\".")
  endif()

  _tile2cu_architectures(architectures ${target} ${mode} "${arg_ARCH}")
  _tile2cu_preprocessor_flags(flags ${target})
  list(TRANSFORM arg_EXPORT PREPEND "--export=")
  list(APPEND flags ${arg_EXPORT} ${arg_OPTIONS})
  if(arg_EXPORT_ALL)
    list(APPEND flags --export-all)
  endif()
  if(DEFINED arg_TUNING)
    cmake_path(ABSOLUTE_PATH arg_TUNING NORMALIZE)
    list(APPEND flags "--tuning=${arg_TUNING}")
  endif()
  set(header "")
  set(header_folder "")
  if(DEFINED arg_HEADER)
    _tile2cu_add_header(header ${target} "${arg_HEADER}")
    cmake_path(GET header PARENT_PATH header_folder)
    list(APPEND flags "--header=${header}")
  endif()

  foreach(file IN LISTS arg_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH file NORMALIZE OUTPUT_VARIABLE source)
    _tile2cu_output_path(output ${target} "${source}" ${extension})
    cmake_path(GET output PARENT_PATH output_folder)
    add_custom_command(
      OUTPUT "${output}" ${header}
      COMMAND ${CMAKE_COMMAND} -E make_directory "${output_folder}" ${header_folder}
      COMMAND tile2cu::tile2cu "${source}" -o "${output}" --on ${mode} --arch ${architectures} "${flags}"
              -MD -MF "${output}.d"
      DEPENDS tile2cu::tile2cu "${source}"
      DEPFILE "${output}.d"
      COMMENT "Translating ${file} for ${target}"
      COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE "${output}" ${header})
  endforeach()
endfunction()
