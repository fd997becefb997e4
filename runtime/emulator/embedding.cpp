// The checked longjmp refuses to leave a fiber's stack.
#undef _FORTIFY_SOURCE

#include <tile2cu/emulator/embedding.h>

#include <algorithm>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <span>

#include "api.h"
#include "device_memory.h"
#include "grid.h"
#include "report.h"

namespace tile2cu::emulator {
namespace {

using exports::Region;

// Small enough that hundreds of libraries can keep allocations between their calls.
constexpr size_t kEmbeddedArenaBytes = size_t{256} << 30;
// A copy is as aligned as its original, as far as launchers ask.
constexpr size_t kKeptAlignment = 16;

// Regions that overlap share one allocation, so that aliasing survives. Others get their own, with its bounds.
class DeviceCopies {
 public:
  explicit DeviceCopies(const exports::Call& call) : regions_(call.regions, call.regions + call.region_count) {
    std::ranges::sort(regions_, {}, &Region::begin);
    for (size_t first = 0, next = 0; first < regions_.size(); first = next) {
      char* end = regions_[first].begin;
      for (; next < regions_.size() && (next == first || regions_[next].begin < end); ++next) {
        end = std::max(end, regions_[next].begin + regions_[next].bytes);
      }
      copy_in(std::span(regions_).subspan(first, next - first), end, call.arguments);
    }
  }

  DeviceCopies(const DeviceCopies&) = delete;
  DeviceCopies& operator=(const DeviceCopies&) = delete;

  ~DeviceCopies() {
    for (void* allocation : allocations_) cudaFree(allocation);
  }

  void copy_out() const {
    for (size_t i = 0; i < regions_.size(); ++i) {
      if (regions_[i].is_writable) std::memcpy(regions_[i].begin, copies_[i], regions_[i].bytes);
    }
  }

 private:
  void copy_in(std::span<const Region> group, const char* end, unsigned char* arguments) {
    const char* begin = group.front().begin;
    const size_t lead = reinterpret_cast<uintptr_t>(begin) % kKeptAlignment;
    void*& allocation = allocations_.emplace_back();
    if (cudaMalloc(&allocation, lead + (end - begin)) != cudaSuccess) fail("the arrays do not fit the device's memory");
    char* copy = static_cast<char*>(allocation) + lead;
    std::memcpy(copy, begin, end - begin);
    for (const Region& region : group) {
      copies_.push_back(copy + (region.begin - begin));
      char* pointer = nullptr;
      std::memcpy(static_cast<void*>(&pointer), arguments + region.pointer_offset, sizeof(pointer));
      pointer = copy + (pointer - begin);
      std::memcpy(arguments + region.pointer_offset, static_cast<const void*>(&pointer), sizeof(pointer));
    }
  }

  std::vector<Region> regions_;
  std::vector<char*> copies_;
  std::vector<void*> allocations_;
};

cudaError_t run_on_copies(const exports::Call& call, cudaError_t (*launch)(const exports::Call&)) {
  const DeviceCopies copies(call);
  const cudaError_t status = launch(call);
  copies.copy_out();
  return status;
}

// A process has only so many mappings and addresses for all its libraries.
void release_idle_memory() {
  const auto lock = lock_runtime();
  Fiber::unmap_stacks();
  if (!device_memory().has_allocations()) device_memory().unmap_arena();
}

thread_local sigjmp_buf resumption;
std::string fault_report;

// Fibers cannot be unwound. What they and their callers hold is abandoned, and so the emulator is not used again.
void resume_caller(const std::string& report) {
  fault_report = report;
  siglongjmp(resumption, 1);
}

}  // namespace

exports::Outcome run_embedded(const exports::Call& call, cudaError_t (*launch)(const exports::Call&)) {
  if (!fault_report.empty()) return {"the emulator stopped at an earlier fault; load the library again", true};
  device_memory().limit_arena(kEmbeddedArenaBytes);
  struct sigaction on_crash{};
  stack_t signal_stack{};
  sigaction(SIGSEGV, nullptr, &on_crash);
  sigaltstack(nullptr, &signal_stack);
  if (sigsetjmp(resumption, 1) != 0) {
    running = nullptr;
    take_fault = nullptr;
    sigaction(SIGSEGV, &on_crash, nullptr);
    sigaltstack(&signal_stack, nullptr);
    Fiber::unmap_stacks();
    device_memory().unmap_arena();
    return {fault_report.c_str(), true};
  }
  take_fault = resume_caller;
  const cudaError_t status = run_on_copies(call, launch);
  take_fault = nullptr;
  release_idle_memory();
  return {status == cudaSuccess ? nullptr : cudaGetErrorString(status), false};
}

}  // namespace tile2cu::emulator
