# The Python package without the compiler. It also builds on its own, and installs into the package's folder.
cmake_minimum_required(VERSION 3.22)
project(tile2cu_python LANGUAGES CXX)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_hint
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED HINTS ${nanobind_hint})

nanobind_add_module(_native STABLE_ABI NOMINSIZE native/arguments.cpp native/arrays.cpp native/module.cpp
                    native/tensors.cpp)
target_compile_features(_native PRIVATE cxx_std_20)
target_include_directories(_native PRIVATE ../include)
target_link_libraries(_native PRIVATE ${CMAKE_DL_LIBS})

install(TARGETS _native LIBRARY DESTINATION .)
install(DIRECTORY tile2cu/ DESTINATION . PATTERN __pycache__ EXCLUDE)
# For xla_handler.cpp.
install(FILES ../include/tile2cu/launch/library_format.h DESTINATION .)
