# CMake looks here in a Python environment whose bin is on PATH. The package itself is among the site's packages.
cmake_path(GET CMAKE_CURRENT_LIST_FILE FILENAME _tile2cu_name)
file(GLOB _tile2cu_found "${CMAKE_CURRENT_LIST_DIR}/../../python3*/*-packages/tile2cu/lib/cmake/tile2cu/${_tile2cu_name}")
list(GET _tile2cu_found -1 _tile2cu_found)
include("${_tile2cu_found}")
