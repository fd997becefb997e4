# scripts/setup puts what these tests need into a Python environment of the checkout.
find_program(TILE2CU_TEST_PYTHON python3 HINTS ${PROJECT_SOURCE_DIR}/.cache/tools/venv/bin NO_CACHE)
execute_process(COMMAND ${TILE2CU_TEST_PYTHON} -c [[
import importlib.util, sysconfig, nanobind
assert all(map(importlib.util.find_spec, ("ml_dtypes", "numpy", "scikit_build_core")))
print(sysconfig.get_path("include"), nanobind.include_dir(), sep=";", end="")]]
                OUTPUT_VARIABLE python_includes RESULT_VARIABLE is_missing ERROR_QUIET)
if(is_missing)
  message(WARNING "No tests of the Python package: they need nanobind, scikit-build-core, numpy and ml_dtypes.")
  return()
endif()

# Only for the compilation database, and so for clang-tidy and editors.
file(GLOB native_sources ${PROJECT_SOURCE_DIR}/runtime/python/native/*.cpp)
add_library(python_native OBJECT EXCLUDE_FROM_ALL ${native_sources})
target_include_directories(python_native SYSTEM PRIVATE ${python_includes})
target_link_libraries(python_native PRIVATE tile2cu_runtime)

set(site ${CMAKE_CURRENT_BINARY_DIR}/site)
add_test(NAME python/install COMMAND ${TILE2CU_TEST_PYTHON} -m tests.python.install ${site}
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(python/install PROPERTIES FIXTURES_SETUP python ENVIRONMENT TILE2CU_BUILD=${PROJECT_BINARY_DIR})

add_test(NAME python/package WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
         COMMAND ${TILE2CU_TEST_PYTHON} -m unittest tests.python.test_cache tests.python.test_numpy
                 tests.python.test_other_arrays tests.python.test_torch)
set_tests_properties(python/package PROPERTIES FIXTURES_REQUIRED python ENVIRONMENT
  "PYTHONPATH=${site};TILE2CU=$<TARGET_FILE:tile2cu>;TILE2CU_LIBRARY=$<TARGET_FILE:exported_kernels>")
