#include "report.h"

#include <execinfo.h>

#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "source_lines.h"
#include "teams.h"

namespace tile2cu::emulator {
namespace {

// Fibers cannot be unwound, and the program's destructors might wait for the device.
[[noreturn]] void stop(const std::string& report) {
  std::fflush(nullptr);
  if (take_fault != nullptr) take_fault(report);
  std::fprintf(stderr, "%s\n", report.c_str());
  std::fflush(stderr);
  std::_Exit(1);
}

}  // namespace

constinit thread_local FaultTaker take_fault = nullptr;

std::string format(const char* pattern, ...) {  // NOLINT(modernize-avoid-variadic-functions): checked like printf
  char text[1024];
  va_list arguments;
  va_start(arguments, pattern);
  std::vsnprintf(text, sizeof(text), pattern, arguments);
  va_end(arguments);
  return text;
}

Trace trace_here() {
  void* frames[32];
  Trace trace(frames, frames + backtrace(frames, 32));
  return trace;
}

std::string describe(const Thread& thread) {
  const Team* team = thread.team;
  if (team == nullptr) return thread.grid->describe(thread.cluster->number, thread.actor);
  return format("%s %d of ", team->kind == Team::Kind::roles ? "role" : "thread", team->position_of(thread)) +
         describe(*team->parent);
}

void fault(const Thread& thread, const std::string& message, const std::vector<Note>& notes) {
  fault_at(trace_here(), message + ", in " + describe(thread), notes);
}

void fault_at(const Trace& where, const std::string& message, const std::vector<Note>& notes) {
  std::string report = source_line(where) + ": error: " + message + "\n";
  for (const Note& note : notes) report += source_line(note.where) + ": note: " + note.text + "\n";
  stop(report + format("tile2cu emulator: stopped (sm_%d, seed %" PRIu64 ")", settings.arch / 10, settings.seed));
}

void fail(const std::string& message) { stop("tile2cu emulator: error: " + message); }

}  // namespace tile2cu::emulator
