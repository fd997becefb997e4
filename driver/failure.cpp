#include "driver/failure.h"

#include <llvm/Support/Format.h>
#include <llvm/Support/Signals.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Support/thread.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "driver/transcript.h"
#include "ir/base/activity.h"

namespace tile2cu::driver {
namespace {

void report_fault(llvm::StringRef what, const ir::Location& location, llvm::StringRef pass, llvm::StringRef kernel) {
  print_diagnostic("internal error", location, what);
  llvm::raw_ostream& out = llvm::errs();
  if (!pass.empty())
    out << "tile2cu: note: in pass '" << pass << (kernel.empty() ? "" : "', kernel '") << kernel << "'\n";
  out << "tile2cu: note: this is a fault of the compiler, not of the program\n";
}

[[noreturn]] void report_signal(int number) {
  // A report that hangs, on a lock that the fault left held, ends with this alarm.
  std::signal(SIGALRM, [](int) { _exit(static_cast<int>(ExitStatus::internal_fault)); });
  alarm(10);
  Transcript::end();
  if (const ir::Activity* activity = ir::Activity::innermost()) {
    report_fault(strsignal(number), activity->location, activity->pass, activity->kernel);
  } else {
    report_fault(strsignal(number), nullptr, "", "");
  }
  if (std::getenv("TILE2CU_BACKTRACE")) llvm::sys::PrintStackTrace(llvm::errs());
  _exit(static_cast<int>(ExitStatus::internal_fault));
}

/// The handler has a stack of its own, so that it can report an overflow of this thread's.
void catch_signals() {
  static std::array<char, size_t{1} << 20> handler_stack;
  const stack_t stack = {.ss_sp = handler_stack.data(), .ss_size = handler_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_handler = report_signal;
  action.sa_flags = SA_ONSTACK;
  for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP}) sigaction(number, &action, nullptr);
}

int run_catching(const std::function<int()>& work) {
  try {
    return work();
  } catch (const Failure& failure) {
    if (*failure.what() != '\0') print_diagnostic("error", nullptr, failure.what());
    return static_cast<int>(failure.status);
  } catch (const ir::InputError& error) {
    print_diagnostic("error", error.location, error.what());
    return static_cast<int>(ExitStatus::bad_input);
  } catch (const ir::InternalError& error) {
    report_fault(error.what(), error.location, error.pass, error.kernel);
  } catch (const std::exception& error) {
    report_fault(error.what(), nullptr, "", "");
  } catch (...) {
    report_fault("an exception of unknown type", nullptr, "", "");
  }
  return static_cast<int>(ExitStatus::internal_fault);
}

}  // namespace

void print_diagnostic(llvm::StringRef severity, const ir::Location& location, llvm::StringRef message) {
  llvm::raw_ostream& out = llvm::errs();
  if (!location) {
    out << "tile2cu: " << severity << ": " << message << "\n";
    return;
  }
  out << location->file << ":" << location->line << ":" << location->column << ": " << severity << ": " << message
      << "\n";
  out << llvm::format_decimal(location->line, 5) << " | " << location->source_line << "\n      | ";
  for (const char character : llvm::StringRef(location->source_line).take_front(std::max(location->column, 1) - 1)) {
    const bool continues_character = (character & 0xC0) == 0x80;
    if (!continues_character) out << (character == '\t' ? '\t' : ' ');
  }
  out << "^\n";
}

int run_guarded(const std::function<int()>& work) {
  // Inlining and unrolling recurse as deep as the program nests. Only the pages that are touched take memory.
  constexpr std::optional<unsigned> kStackBytes = 512U << 20;
  int status = 0;
  llvm::thread worker(kStackBytes, [&] {
    catch_signals();
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    status = run_catching(work);
    const stack_t no_stack = {.ss_flags = SS_DISABLE};
    sigaltstack(&no_stack, nullptr);
  });
  // Signals are for the worker, whose activity a report names.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  worker.join();
  return status;
}

}  // namespace tile2cu::driver
