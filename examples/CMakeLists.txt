foreach(example attention_backward conjugate_gradient defects grouped_matmul images int4_matmul kmeans paged_attention
                phase_correlation scaled_matmul split_k_matmul stencil)
  tile2cu_add_program_tests(examples/${example} ${example}.cu)
endforeach()
set_tests_properties(examples/kmeans:reference examples/kmeans:sm_90a
                     PROPERTIES ENVIRONMENT TMPDIR=${CMAKE_CURRENT_BINARY_DIR})

add_custom_target(refresh_examples)

# These examples have their output checked in.
foreach(example attention convolution matmul softmax transpose)
  tile2cu_add_program_tests(examples/${example} ${example}.cu)

  # Relative paths, and both files in one folder, keep the checkout's place out of the output.
  add_custom_target(refresh_${example} COMMAND tile2cu ${example}.cu -o ${example}.generated.cu
                    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
  add_dependencies(refresh_examples refresh_${example})
  add_test(NAME examples/${example}:current
           COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tests/expect_current.py $<TARGET_FILE:tile2cu>
                   ${CMAKE_CURRENT_SOURCE_DIR}/${example}.cu)
  add_test(NAME examples/${example}:nvcc
           COMMAND Python3::Interpreter -m tests.expect_clean_compile ${CUDAToolkit_NVCC_EXECUTABLE}
                   --source examples/${example}.generated.cu
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(examples/${example}:nvcc PROPERTIES LABELS nvcc)
endforeach()

add_custom_target(refresh_matmul_sm_100f COMMAND tile2cu matmul.cu --arch sm_100f -o matmul.sm_100f.generated.cu
                  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
add_dependencies(refresh_examples refresh_matmul_sm_100f)
add_test(NAME examples/matmul:sm_100f:current
         COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tests/expect_current.py $<TARGET_FILE:tile2cu>
                 ${CMAKE_CURRENT_SOURCE_DIR}/matmul.cu sm_100f)

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_subdirectory(mpi)
  # Three ranks give bands of unequal height, and one with two neighbours.
  add_test(NAME examples/mpi COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 $<TARGET_FILE:halo_exchange>)
  file(STRINGS ${PROJECT_SOURCE_DIR}/tests/examples/one_machine.env one_machine REGEX "^[^#]")
  set_tests_properties(examples/mpi PROPERTIES ENVIRONMENT "${one_machine}" TIMEOUT 120
                                               PASS_REGULAR_EXPRESSION "PASS halo_exchange on 3 ranks")
endif()
