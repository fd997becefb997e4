// Reports of broken rules and false promises. Host code can call the language's functions too.
#include <tile2cu/emulator/checks.h>

#include "grid.h"
#include "report.h"
#include "settings.h"

namespace tile2cu::emulator {
namespace {

template <class Describe>
void report_misuse(Describe message) {
  if (!settings.checks_wanted) return;
  if (running == nullptr) fault_at(trace_here(), message());
  const Call call;
  fault(call.thread, message());
}

}  // namespace

void report_broken_rule(const char* rule) {
  report_misuse([&] { return std::string(rule); });
}

void report_overhang(long long first, long long length, long long extent) {
  report_misuse([&] {
    const std::string positions =
        length == 1 ? format("position %lld", first) : format("%lld positions from %lld on", length, first);
    return format(
        "an access without a mask overhangs its span: it covers %s of an axis of length %lld; use its _masked form",
        positions.c_str(), extent);
  });
}

void report_false_bound(long long value, long long bound, bool is_lower) {
  report_misuse([&] {
    return format("false promise: the value is assumed to be at %s %lld, and is %lld", is_lower ? "least" : "most",
                  bound, value);
  });
}

void report_false_divisor(long long remainder, long long divisor, bool is_pointer) {
  report_misuse([&] {
    return format("false promise: the %s is assumed to be a multiple of %lld%s, and leaves %lld",
                  is_pointer ? "address" : "value", divisor, is_pointer ? " bytes" : "", remainder);
  });
}

}  // namespace tile2cu::emulator
