if(NOT TARGET tile2cu)
  return()
endif()

foreach(name forms refused refused_by_headers refused_combiners refused_constructs refused_on_sm_80 refused_routines
             refused_when_strict routines unmodelled)
  add_test(NAME frontend/${name} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_marks.py
                                         $<TARGET_FILE:tile2cu> ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu)
endforeach()
