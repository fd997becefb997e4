add_library(kernels SHARED)
tile2cu_sources(kernels report.cu ON ${MACHINE} EXPORT_ALL HEADER report.h)

target_link_libraries(kernels PRIVATE settings)
target_compile_definitions(kernels PRIVATE REMOVED "LEVEL=$<IF:$<CONFIG:Debug>,1,2>" "TEXT=\"a b$\""
                                           $<$<COMPILE_LANGUAGE:CXX,CUDA>:BY_LANGUAGE> $<$<COMPILE_LANGUAGE:C>:ONLY_IN_C>)
target_compile_options(kernels PRIVATE "SHELL:-D BY_OPTION" $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-DBY_HOST_OPTION>
                                       $<$<COMPILE_LANGUAGE:CXX>:-DBY_HOST_OPTION>)
set_target_properties(kernels PROPERTIES COMPILE_FLAGS -DBY_PROPERTY)
set_source_files_properties(report.cu PROPERTIES COMPILE_DEFINITIONS BY_SOURCE)
target_include_directories(kernels SYSTEM PRIVATE ../system)
target_include_directories(kernels PRIVATE ../own)
if(MACHINE STREQUAL "gpu")
  string(APPEND CMAKE_CUDA_FLAGS " -DBY_FLAGS=${VALUE} -DBY_PRECOMPILED")
else()
  string(APPEND CMAKE_CXX_FLAGS " -DBY_FLAGS=${VALUE}")
  target_precompile_headers(kernels PRIVATE ../own/precompiled.h)
endif()
