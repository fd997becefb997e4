# Every stage links the IR publicly, so these flags reach the compiler and its tests. They do not reach the emulator,
# which switches stacks and has instrumentation of its own.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(tile2cu_ir PUBLIC ${sanitizers} -fno-omit-frame-pointer -g1)
target_link_options(tile2cu_ir PUBLIC ${sanitizers})
target_sources(tile2cu_ir INTERFACE
  $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:${CMAKE_CURRENT_LIST_DIR}/sanitizer_defaults.cpp>)
