#include "crash.h"

#include <algorithm>

#include "grid.h"

namespace tile2cu::emulator {

CrashReporter::CrashReporter() {
  struct sigaction action{};
  sigaction(SIGSEGV, nullptr, &action);
  if (action.sa_handler != SIG_DFL) return;
  is_installed_ = true;

  static char handler_stack[1 << 18];  // the fiber's own may be the one that overflowed
  stack_t stack{};
  stack.ss_sp = handler_stack;
  stack.ss_size = sizeof(handler_stack);
  sigaltstack(&stack, &previous_stack_);
  action.sa_sigaction = report;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND);
  sigaction(SIGSEGV, &action, nullptr);
}

CrashReporter::~CrashReporter() {
  if (!is_installed_) return;
  std::signal(SIGSEGV, SIG_DFL);
  sigaltstack(&previous_stack_, nullptr);
}

void CrashReporter::report(int /*signal*/, siginfo_t* info, void* /*context*/) {
  if (suspect == nullptr) return;  // not the kernel's: it happens again, without this handler
  running = nullptr;
  // The frame below the handler's caller is the faulting instruction. The others are those after a call.
  Trace trace = trace_here();
  const auto caller = std::ranges::find(trace, __builtin_return_address(0));
  if (trace.end() - caller > 1) caller[1] = static_cast<const char*>(caller[1]) + 1;
  const std::string message = suspect->fiber.overflowed_at(info->si_addr)
                                  ? "stack overflow"
                                  : format("out-of-bounds access at %p", info->si_addr);
  fault_at(trace, message + ", in " + describe(*suspect));
}

}  // namespace tile2cu::emulator
