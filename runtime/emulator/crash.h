#pragma once

#include <csignal>

namespace tile2cu::emulator {

struct Thread;

// While it lives, a segmentation fault in a kernel is reported with its line. Stays out of a sanitizer's way.
class CrashReporter {
 public:
  CrashReporter();
  CrashReporter(const CrashReporter&) = delete;
  CrashReporter& operator=(const CrashReporter&) = delete;
  ~CrashReporter();

  static void blame(const Thread* thread) { suspect = thread; }

 private:
  static void report(int signal, siginfo_t* info, void* context);

  static inline constinit thread_local const Thread* suspect = nullptr;

  bool is_installed_ = false;
  stack_t previous_stack_{};
};

}  // namespace tile2cu::emulator
