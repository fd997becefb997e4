file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(emulator_tests ${sources})
target_include_directories(emulator_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(emulator_tests PRIVATE tile2cu_on_emulator GTest::gtest_main)
foreach(seed 0 1 2)
  add_test(NAME emulator:seed${seed} COMMAND emulator_tests --gtest_filter=-*.Tensor*:Blackwell.*)
  set_tests_properties(emulator:seed${seed} PROPERTIES ENVIRONMENT TILE2CU_SEED=${seed} LABELS emulator)
  add_test(NAME emulator/tensor_memory:seed${seed} COMMAND emulator_tests --gtest_filter=*.Tensor*:Blackwell.*)
  set_tests_properties(emulator/tensor_memory:seed${seed} PROPERTIES LABELS emulator
                       ENVIRONMENT "TILE2CU_SEED=${seed};TILE2CU_ARCH=1000")
endforeach()

# Faults that only a translator can make are left to tests/mutation.
add_executable(tile_faults)
tile2cu_sources(tile_faults tile_faults.cu ON emulator)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tile_faults.cu)
file(READ tile_faults.cu source)
string(REGEX MATCHALL "// [a-z]+: [^\n]+" marks "${source}")
foreach(mark IN LISTS marks)
  string(FIND "${source}" "${mark}" position)
  string(SUBSTRING "${source}" 0 ${position} before)
  string(REGEX MATCHALL "\n" breaks "\n${before}")
  list(LENGTH breaks line)
  string(REGEX MATCH "// ([a-z]+): (.+)" mark "${mark}")
  add_test(NAME emulator/tile_faults:${CMAKE_MATCH_1} COMMAND tile_faults ${CMAKE_MATCH_1})
  set_tests_properties(emulator/tile_faults:${CMAKE_MATCH_1} PROPERTIES LABELS emulator
                       PASS_REGULAR_EXPRESSION "tile_faults.cu:${line}: error: ${CMAKE_MATCH_2}")
endforeach()

foreach(mode emulator reference)
  add_executable(role_faults_on_${mode})
  tile2cu_sources(role_faults_on_${mode} role_faults.cu ON ${mode})
  add_test(NAME emulator/role_faults:${mode}
           COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_reports.py
                   ${CMAKE_CURRENT_SOURCE_DIR}/role_faults.cu $<TARGET_FILE:role_faults_on_${mode}>)
  set_tests_properties(emulator/role_faults:${mode} PROPERTIES LABELS emulator)
endforeach()
