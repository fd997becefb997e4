#include <cstring>

#include "access.h"
#include "copy_groups.h"

namespace tile2cu::emulator {
namespace {

void perform(const SmallCopy& copy) {
  std::memset(copy.to, 0, copy.bytes);
  if (copy.source_bytes > 0) std::memcpy(copy.to, copy.from, copy.source_bytes);
}

}  // namespace

void copy_async(void* shared, const void* global, int bytes, int source_bytes) {
  const Call call;
  Thread& thread = call.thread;
  if (source_bytes < 0 || source_bytes > bytes) {
    fault(thread, format("a cp.async of %d bytes cannot have a source of %d", bytes, source_bytes));
  }
  const uint32_t operation = open_operation(thread, thread.copies);
  if (source_bytes > 0) {
    require_global(thread, global, bytes, "cp.async source");
    RaceCheck read(thread, AccessKind::copy_read, operation);
    check_range(read, global, source_bytes);
  }
  require_own_shared(thread, shared, bytes, "cp.async destination");
  RaceCheck write(thread, AccessKind::copy_write, operation);
  check_range(write, shared, bytes);

  const SmallCopy copy{shared, global, bytes, source_bytes};
  if (completes_early()) {
    perform(copy);
  } else {
    thread.copies.open.copies.push_back(copy);
  }
}

void mbarrier_await_copies(void* barrier) {
  const Call call;
  Thread& thread = call.thread;
  require_own_shared(thread, barrier, sizeof(uint64_t), "mbarrier");
  MbarrierState& state = use_mbarrier(thread, barrier);
  if (thread.copies.open.operation == 0) return;
  state.copies.emplace_back([group = std::exchange(thread.copies.open, {}), grid = thread.grid, phase = state.phase] {
    for (const SmallCopy& copy : group.copies) perform(copy);
    grid->completions[group.operation] = phase;
  });
  if (completes_early()) state.deliver_copies();
}

void copy_commit() {
  const Call call;
  commit_group(call.thread.copies);
}

void copy_wait(int pending) {
  const Call call;
  wait_for_groups(call.thread, call.thread.copies, pending, perform);
}

}  // namespace tile2cu::emulator
