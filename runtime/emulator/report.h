// Faults of the emulated program. Each is printed with its source lines and ends the process with status 1.
#pragma once

#include <string>
#include <vector>

namespace tile2cu::emulator {

struct Thread;

// Return addresses, innermost first.
using Trace = std::vector<const void*>;

struct Note {
  Trace where;
  std::string text;
};

using FaultTaker = void (*)(const std::string& report);

// If set, it gets the report instead, and does not return.
extern constinit thread_local FaultTaker take_fault;

[[gnu::format(printf, 1, 2)]] std::string format(const char* pattern, ...);

Trace trace_here();

// "thread 5 of block (2, 0, 0)".
std::string describe(const Thread& thread);

// A fault of `thread`, which is running, at its present line.
[[noreturn]] void fault(const Thread& thread, const std::string& message, const std::vector<Note>& notes = {});

// A fault found while no thread, or another thread, is running.
[[noreturn]] void fault_at(const Trace& where, const std::string& message, const std::vector<Note>& notes = {});

// Trouble that has no source line.
[[noreturn]] void fail(const std::string& message);

}  // namespace tile2cu::emulator
