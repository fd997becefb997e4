# For tile2cu_sources: has a file translated with the flags that its translation is compiled with.
#
# Only compile_commands.json holds them all and in their order, so tile2cu reads them there. CMake writes that file anew
# whenever it runs; translations depend on a summary of the target's flags instead, which changes only when they do.
include_guard(GLOBAL)
cmake_policy(VERSION 3.22)

# Gives the path of the summary, which lies in `folder`.
function(_tile2cu_follow_flags result target language folder)
  set(summary "${folder}/flags.txt")
  set(${result} "${summary}" PARENT_SCOPE)
  get_target_property(is_followed ${target} TILE2CU_FOLLOWS_FLAGS)
  if(is_followed)
    return()
  endif()
  set_target_properties(${target} PROPERTIES TILE2CU_FOLLOWS_FLAGS ON EXPORT_COMPILE_COMMANDS ON)
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _tile2cu_note_variables ${target} ${language})")
  set(properties COMPILE_DEFINITIONS COMPILE_OPTIONS COMPILE_FLAGS COMPILE_FEATURES INCLUDE_DIRECTORIES
                 PRECOMPILE_HEADERS DEFINE_SYMBOL TYPE POSITION_INDEPENDENT_CODE CUDA_SEPARABLE_COMPILATION
                 ${language}_STANDARD ${language}_EXTENSIONS TILE2CU_OTHER_FLAGS)
  list(TRANSFORM properties REPLACE "(.+)" "\\1 $<TARGET_PROPERTY:${target},\\1>\n")
  string(JOIN "" content ${properties})
  file(GENERATE OUTPUT "${summary}" CONTENT "${content}" CONDITION $<COMPILE_LANGUAGE:${language}> TARGET ${target})
endfunction()

# Runs at the end of the folder, where variables have the values that count.
function(_tile2cu_note_variables target language)
  set(names CMAKE_${language}_COMPILER CMAKE_${language}_COMPILER_VERSION CMAKE_${language}_HOST_COMPILER
            CMAKE_${language}_FLAGS CMAKE_BUILD_TYPE CMAKE_INCLUDE_CURRENT_DIR)
  foreach(configuration IN LISTS CMAKE_BUILD_TYPE CMAKE_CONFIGURATION_TYPES)
    string(TOUPPER "CMAKE_${language}_FLAGS_${configuration}" name)
    list(APPEND names ${name})
  endforeach()
  foreach(name IN LISTS names)
    set_property(TARGET ${target} APPEND PROPERTY TILE2CU_OTHER_FLAGS "${${name}}")
  endforeach()
endfunction()

# Runs at the end of the folder. What is set for a tile file is meant for its translation, which is what gets compiled.
function(_tile2cu_pass_on_properties target source output)
  if(output MATCHES "<CONFIG>")
    foreach(configuration IN LISTS CMAKE_CONFIGURATION_TYPES)
      string(REPLACE "$<CONFIG>" ${configuration} each "${output}")
      _tile2cu_pass_on_properties(${target} "${source}" "${each}")
    endforeach()
    return()
  endif()
  # It needs a command of its own.
  set_property(SOURCE "${output}" PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
  foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES COMPILE_FLAGS)
    get_property(given SOURCE "${source}" PROPERTY ${property})
    if(NOT "${given}" STREQUAL "" AND property STREQUAL "COMPILE_FLAGS")
      set_property(SOURCE "${output}" APPEND_STRING PROPERTY ${property} " ${given}")
    elseif(NOT "${given}" STREQUAL "")
      set_property(SOURCE "${output}" APPEND PROPERTY ${property} "${given}")
    endif()
    get_property(all SOURCE "${output}" PROPERTY ${property})
    set_property(TARGET ${target} APPEND PROPERTY TILE2CU_OTHER_FLAGS ${all})
  endforeach()
endfunction()
