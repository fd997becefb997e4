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

add_executable(compile_lazily compile_lazily.cpp)
target_link_libraries(compile_lazily PRIVATE tile2cu_runtime ${CMAKE_DL_LIBS})

function(add_python_test name)
  add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMAND ${TILE2CU_TEST_PYTHON} -m ${ARGN})
  set(variables PYTHONPATH=${site} TILE2CU=$<TARGET_FILE:tile2cu> TILE2CU_LIBRARY=$<TARGET_FILE:exported_kernels>
                COMPILE_LAZILY=$<TARGET_FILE:compile_lazily> CUDA_HOME=${cuda_folder})
  # Without a cache of bytecode, each import of PyTorch or JAX takes seconds more.
  list(APPEND variables PYTHONDONTWRITEBYTECODE= PYTHONPYCACHEPREFIX=${CMAKE_CURRENT_BINARY_DIR}/bytecode)
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED python ENVIRONMENT "${variables}")
endfunction()

add_python_test(python/package unittest tests.python.test_cache tests.python.test_numpy tests.python.test_other_arrays
                               tests.python.test_torch)
add_python_test(python/frameworks unittest tests.python.test_functions tests.python.test_jax tests.python.test_lazy
                                  tests.python.test_tuning)
add_python_test(python/transformer torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2
                                   -m examples.transformer.train --steps 3 --backend aot_eager)

execute_process(COMMAND ${TILE2CU_TEST_PYTHON} -c "import importlib.util as u; assert all(map(u.find_spec, ('jax', 'material', 'torch')))"
                RESULT_VARIABLE is_missing ERROR_QUIET)
find_program(TILE2CU_DOXYGEN doxygen)
if(is_missing OR NOT TILE2CU_DOXYGEN)
  message(WARNING "No tests of the manual: they need Doxygen, mkdocs-material, PyTorch and JAX.")
  return()
endif()
foreach(suite pages reference site)
  add_python_test(docs/${suite} unittest tests.docs.test_${suite})
endforeach()
# The pages take long, so two tests share them, and start early.
add_python_test(docs/tutorial unittest tests.docs.test_pages)
set_property(TEST docs/tutorial APPEND PROPERTY ENVIRONMENT PAGES=tutorial)
set_property(TEST docs/pages APPEND PROPERTY ENVIRONMENT "PAGES=^(?!.*tutorial)")
set_tests_properties(python/install docs/pages docs/tutorial PROPERTIES COST 100)
