# tile2cu_sources(<target> <file>... [ON gpu|emulator|reference] [ARCH <arch>...]
#                 [EXPORT <function>...] [EXPORT_ALL] [HEADER <name>] [TUNING <file>] [OPTIONS <flag>...])
#
# Translates tile programs at build time and adds the results to a target. See docs/cmake.md.
include_guard(GLOBAL)
cmake_policy(VERSION 3.22)

include(${CMAKE_CURRENT_LIST_DIR}/architectures.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/compile_flags.cmake)

# Each configuration has flags of its own, and so translations of its own.
function(_tile2cu_output_folder result target)
  get_property(has_several GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}")
  if(has_several)
    string(APPEND folder "/$<CONFIG>")
  endif()
  set(${result} "${folder}/${target}.tile2cu" PARENT_SCOPE)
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
function(_tile2cu_add_header result target folder name)
  cmake_path(ABSOLUTE_PATH name BASE_DIRECTORY "${folder}" OUTPUT_VARIABLE header)
  get_target_property(cuda_folders tile2cu::runtime TILE2CU_CUDA_INCLUDE_DIRS)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  target_include_directories(${target} SYSTEM PUBLIC "$<BUILD_INTERFACE:${cuda_folders}>")
  set(${result} "${header}" PARENT_SCOPE)
endfunction()

# Mirrors the source's path, so that files of one name in different folders stay apart.
function(_tile2cu_output_path result folder source extension)
  cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE relative)
  string(REPLACE "../" "__/" relative "${relative}")
  set(output "${folder}/${relative}")
  cmake_path(REPLACE_EXTENSION output LAST_ONLY ${extension})
  set(${result} "${output}" PARENT_SCOPE)
endfunction()

# Reads the caller's folder, extension, header, flags and flag_summary.
function(_tile2cu_add_translation target file configuration)
  foreach(path folder header flag_summary)
    string(REPLACE "$<CONFIG>" ${configuration} ${path} "${${path}}")
  endforeach()
  cmake_path(ABSOLUTE_PATH file NORMALIZE OUTPUT_VARIABLE source)
  _tile2cu_output_path(output "${folder}" "${source}" ${extension})
  cmake_path(GET output PARENT_PATH output_folder)
  cmake_path(GET header PARENT_PATH header_folder)
  if(header)
    list(APPEND flags "--header=${header}")
  endif()
  add_custom_command(
    OUTPUT "${output}" ${header}
    COMMAND ${CMAKE_COMMAND} -E make_directory "${output_folder}" ${header_folder}
    COMMAND tile2cu::tile2cu "${source}" -o "${output}" "${flags}" -MD -MF "${output}.d"
    DEPENDS tile2cu::tile2cu "${source}" "${flag_summary}"
    DEPFILE "${output}.d"
    COMMENT "Translating ${file} for ${target}"
    COMMAND_EXPAND_LISTS VERBATIM)
  set(results "${output}" ${header})
  if(NOT configuration STREQUAL "$<CONFIG>")
    list(TRANSFORM results REPLACE "(.+)" "$<$<CONFIG:${configuration}>:\\1>")
  endif()
  target_sources(${target} PRIVATE ${results})
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _tile2cu_pass_on_properties
                                           ${target} [==[${source}]==] [==[${output}]==])")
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
    set(language CUDA)
    set(extension cu)
  elseif(mode MATCHES "^(emulator|reference)$")
    target_compile_features(${target} PRIVATE cxx_std_20)
    target_link_libraries(${target} PRIVATE tile2cu::on_${mode})
    set(language CXX)
    set(extension cpp)
  else()
    message(FATAL_ERROR "tile2cu_sources: ON takes gpu, emulator or reference, not \"${mode}\".")
  endif()

  _tile2cu_architectures(architectures ${target} ${mode} "${arg_ARCH}")
  _tile2cu_output_folder(folder ${target})
  _tile2cu_follow_flags(flag_summary ${target} ${language} "${folder}")
  set(flags -p "${CMAKE_BINARY_DIR}")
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
  if(DEFINED arg_HEADER)
    _tile2cu_add_header(header ${target} "${folder}/include" "${arg_HEADER}")
  endif()
  list(APPEND flags --on ${mode} --arch ${architectures})

  # CMake 3.25 crashes on a rule with $<CONFIG> and a DEPFILE if one build makes several configurations.
  set(configurations "$<CONFIG>")
  if(CMAKE_CROSS_CONFIGS AND CMAKE_CONFIGURATION_TYPES AND folder MATCHES "<CONFIG>")
    set(configurations ${CMAKE_CONFIGURATION_TYPES})
  endif()
  foreach(file IN LISTS arg_UNPARSED_ARGUMENTS)
    foreach(configuration IN LISTS configurations)
      _tile2cu_add_translation(${target} "${file}" ${configuration})
    endforeach()
  endforeach()
endfunction()
