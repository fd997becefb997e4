// LLVM's allocators poison their memory when inlined into instrumented code, and the uninstrumented copies in libLLVM
// never unpoison it. A report exits with 70, so that no test takes it for a rejected input.
extern "C" const char* __asan_default_options() { return "allow_user_poisoning=0:exitcode=70"; }
extern "C" const char* __ubsan_default_options() { return "print_stacktrace=1:exitcode=70"; }
