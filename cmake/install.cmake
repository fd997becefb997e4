# The relocatable package. The compiler finds these folders from its own place: see frontend/installation.cpp.
include(CMakePackageConfigHelpers)

set_target_properties(tile2cu PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS tile2cu tile2cu_runtime tile2cu_emulator tile2cu_on_emulator tile2cu_on_reference
        EXPORT tile2cu_targets RUNTIME DESTINATION bin ARCHIVE DESTINATION lib)
install(TARGETS tile2cu_lazy ARCHIVE DESTINATION lib)
if(TILE2CU_STATIC_CLANG)
  install(DIRECTORY ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include/ DESTINATION lib/tile2cu/clang/include)
endif()
# The notices of what is linked in, where the system has them.
foreach(package llvm-22-dev libclang-22-dev libboost-context-dev libzstd-dev zlib1g-dev)
  file(REAL_PATH /usr/share/doc/${package}/copyright notice)
  install(FILES ${notice} DESTINATION share/doc/tile2cu/third-party RENAME ${package}.txt OPTIONAL)
endforeach()
# A folder of its own, since its cuda_tile.h must come before the toolkit's and hide it from no one else.
install(DIRECTORY runtime/include DESTINATION lib/tile2cu FILES_MATCHING PATTERN "*.h")
foreach(folder tests/device examples bench/selftest)
  install(DIRECTORY ${folder}/ DESTINATION lib/tile2cu/selftest/${folder} FILES_MATCHING REGEX "\\.(h|cuh?|py)$"
          PATTERN "*.generated.cu" EXCLUDE PATTERN mpi EXCLUDE PATTERN __pycache__ EXCLUDE)
endforeach()
install(DIRECTORY docs/ DESTINATION share/doc/tile2cu PATTERN site EXCLUDE PATTERN "*.css" EXCLUDE)

set(package_folder lib/cmake/tile2cu)
install(EXPORT tile2cu_targets NAMESPACE tile2cu:: FILE tile2cuTargets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(tile2cuConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/tile2cuConfig.cmake cmake/tile2cu_sources.cmake cmake/architectures.cmake
              cmake/compile_flags.cmake cmake/toolkit_paths.cmake ${PROJECT_BINARY_DIR}/tile2cuConfigVersion.cmake
        DESTINATION ${package_folder})

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_CONTACT "The tile2cu developers")
  set(CPACK_PACKAGE_VENDOR "${CPACK_PACKAGE_CONTACT}")
  set(CPACK_PACKAGE_DESCRIPTION "Includes a CPU emulator and a CMake package. Needs CUDA Toolkit 13.")
  set(CPACK_PACKAGE_FILE_NAME tile2cu-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  # The toolkit is not listed, since it is often installed without apt.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS g++)
  if(NOT TILE2CU_STATIC_CLANG)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libclang-cpp22, libllvm22, libclang-common-22-dev")
  endif()
  include(CPack)
endif()
