# What find_package(tile2cu) reads. See docs/cmake.md.
include(CMakeFindDependencyMacro)
find_dependency(CUDAToolkit 13)
find_dependency(Threads)

include(${CMAKE_CURRENT_LIST_DIR}/tile2cu_sources.cmake)
if(TARGET tile2cu::tile2cu)
  return()
endif()
include(${CMAKE_CURRENT_LIST_DIR}/tile2cuTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/toolkit_paths.cmake)
_tile2cu_use_toolkit(tile2cu::runtime tile2cu::emulator)
# As a system folder it would come after the toolkit's, which may hold another cuda_tile.h.
set_target_properties(tile2cu::runtime PROPERTIES IMPORTED_NO_SYSTEM ON SYSTEM OFF)

# Only the emulator needs Boost.
find_package(Boost CONFIG QUIET COMPONENTS context)
target_link_libraries(tile2cu::emulator INTERFACE $<LINK_ONLY:$<IF:$<TARGET_EXISTS:Boost::context>,Boost::context,boost_context>>)
