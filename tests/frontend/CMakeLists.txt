if(NOT TARGET tile2cu)
  return()
endif()

foreach(name forms refused refused_by_headers refused_combiners refused_complex refused_constructs
             refused_later_overloads refused_numbers refused_on_sm_80 refused_routines refused_when_strict routines
             unmodelled warned_of_hints warned_of_hints_for_sm_80 warned_of_sums)
  add_test(NAME frontend/${name} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_marks.py
                                         $<TARGET_FILE:tile2cu> ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu)
endforeach()

foreach(mode emulator reference)
  add_executable(broken_rules_on_${mode})
  tile2cu_sources(broken_rules_on_${mode} broken_rules.cu ON ${mode})
  add_test(NAME frontend/broken_rules:${mode}
           COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tests/emulator/check_reports.py
                   ${CMAKE_CURRENT_SOURCE_DIR}/broken_rules.cu $<TARGET_FILE:broken_rules_on_${mode}>)
endforeach()
