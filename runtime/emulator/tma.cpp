#include "tma.h"

#include <algorithm>
#include <cstring>

#include "access.h"
#include "atomics.h"
#include "copy_groups.h"
#include "tile2cu/scalar/types.h"

namespace tile2cu::emulator {
namespace {

// Rows of a box start on 16 bytes in both memories, and the swizzle moves such chunks whole.
constexpr int64_t kChunkBytes = 16;

// Calls `function(shared, global, bytes)` for each chunk of the box, with how many of its bytes are in the tensor.
template <class Function>
void for_each_chunk(const BoxCopy& copy, Function function) {
  const TensorLayout& tensor = copy.tensor;
  const int64_t row_bytes = int64_t{tensor.box[0]} * tensor.element_bytes;
  const int64_t first_byte = int64_t{copy.start.values[0]} * tensor.element_bytes;
  const auto extent_bytes = static_cast<int64_t>(tensor.extents[0] * tensor.element_bytes);
  const auto shared_start = reinterpret_cast<uintptr_t>(copy.shared);
  const auto rows = static_cast<int64_t>(copy.bytes()) / row_bytes;
  for (int64_t row = 0; row < rows; ++row) {
    bool is_inside = true;
    uint64_t offset = 0;
    int64_t rest = row;
    for (uint32_t axis = 1; axis < tensor.rank; rest /= tensor.box[axis++]) {
      const auto position = static_cast<uint64_t>(copy.start.values[axis] + rest % tensor.box[axis]);
      is_inside = is_inside && position < tensor.extents[axis];
      offset += position * tensor.strides[axis - 1];
    }
    for (int64_t byte = 0; byte < row_bytes; byte += kChunkBytes) {
      const int64_t column = first_byte + byte;
      const int64_t inside = is_inside && column >= 0 ? std::clamp<int64_t>(extent_bytes - column, 0, kChunkBytes) : 0;
      const uintptr_t place = swizzled(shared_start + row * row_bytes + byte, tensor.swizzle_bytes);
      char* global = inside == 0
                         ? nullptr
                         : static_cast<char*>(const_cast<void*>(tensor.base)) + static_cast<int64_t>(offset) + column;
      function(copy.shared + static_cast<ptrdiff_t>(place - shared_start), global, static_cast<size_t>(inside));
    }
  }
}

void round_to_tf32(char* number) {
  float value = 0;
  std::memcpy(&value, number, sizeof(value));
  const uint32_t bits = runtime::tf32_bits(value);
  std::memcpy(number, &bits, sizeof(bits));
}

BoxCopy make_copy(Thread& thread, const TensorMap& map, const Coordinates& start, const void* shared) {
  require_arch(thread, 900, "TMA");
  BoxCopy copy{{}, start, static_cast<char*>(const_cast<void*>(shared)), 0, thread.site};
  std::memcpy(static_cast<void*>(&copy.tensor), &map, sizeof(copy.tensor));
  if (!copy.tensor.follows_rules()) fault(thread, "TMA is given a tensor map that has not been encoded");
  if (start.rank != copy.tensor.rank) {
    fault(thread, format("TMA is given %u coordinates for a tensor of rank %u", start.rank, copy.tensor.rank));
  }
  if (int64_t{start.values[0]} * copy.tensor.element_bytes % kChunkBytes != 0) {
    fault(thread,
          format("misaligned TMA coordinate: the innermost, %d, is not a multiple of 16 bytes", start.values[0]));
  }
  require_own_shared(thread, shared, 128, "TMA box");
  return copy;
}

void start_load(Thread& thread, BoxCopy copy, void* barrier) {
  MbarrierState& state = use_mbarrier(thread, barrier);
  require_init_fence(thread, state, "TMA");
  copy.operation = thread.grid->start_operation();
  RaceCheck read(thread, AccessKind::tma_read, copy.operation);
  RaceCheck write(thread, AccessKind::tma_write, copy.operation);
  for_each_chunk(copy, [&](char* shared, char* global, size_t bytes) {
    if (bytes > 0) check_range(read, global, bytes);
    check_range(write, shared, kChunkBytes);
  });
  state.loads.push_back(copy);
  if (completes_early()) {
    while (!state.loads.empty()) state.deliver(*thread.grid);
  }
}

void start_store(Thread& thread, BoxCopy copy) {
  const Coordinates& start = copy.start;
  if (*std::min_element(start.values, start.values + start.rank) < 0)
    fault(thread, "a TMA store has a negative coordinate");
  copy.operation = open_operation(thread, thread.stores);
  RaceCheck read(thread, AccessKind::tma_read, copy.operation);
  // tma_store_wait says only that the source has been read.
  if (thread.store_writes == 0) thread.store_writes = thread.grid->start_operation();
  RaceCheck write(thread, copy.adds ? AccessKind::tma_add : AccessKind::tma_write, thread.store_writes);
  for_each_chunk(copy, [&](char* shared, char* global, size_t bytes) {
    check_range(read, shared, kChunkBytes);
    if (bytes == 0) return;
    if (bytes < kChunkBytes) {
      fault(thread, format("out-of-bounds TMA store: it is clipped only at multiples of 16 bytes, so it overwrites %zu "
                           "bytes past the end of a row",
                           kChunkBytes - bytes));
    }
    check_range(write, global, bytes);
  });
  if (completes_early()) {
    copy.store();
  } else {
    thread.stores.open.copies.push_back(copy);
  }
}

}  // namespace

size_t BoxCopy::bytes() const {
  size_t total = tensor.element_bytes;
  for (uint32_t axis = 0; axis < tensor.rank; ++axis) total *= tensor.box[axis];
  return total;
}

void BoxCopy::load() const {
  for_each_chunk(*this, [&](char* to, const char* from, size_t count) {
    std::memset(to, 0, kChunkBytes);
    if (count > 0) std::memcpy(to, from, count);
    for (size_t byte = 0; tensor.rounds_to_tf32 && byte < count; byte += sizeof(float)) round_to_tf32(to + byte);
  });
}

void BoxCopy::store() const {
  for_each_chunk(*this, [&](const char* from, char* to, size_t count) {
    if (count > 0 && !adds) std::memcpy(to, from, kChunkBytes);
    for (size_t byte = 0; adds && byte < count; byte += sizeof(float)) add_float(to + byte, from + byte);
  });
}

void tma_load(void* to, const TensorMap& map, void* barrier, const Coordinates& start) {
  const Call call;
  require_own_shared(call.thread, barrier, sizeof(uint64_t), "mbarrier");
  start_load(call.thread, make_copy(call.thread, map, start, to), barrier);
}

void tma_load_in_pair(void* to, const TensorMap& map, void* barrier, const Coordinates& start) {
  const Call call;
  Thread& thread = call.thread;
  require_tcgen05(thread, 2);
  const Block* owner = SharedWindow::is_shared(barrier) ? SharedWindow::owner_of(barrier) : nullptr;
  if (owner == nullptr || owner->rank / 2 != thread.block->rank / 2)
    fault(thread, "the mbarrier is not in this pair of blocks");
  start_load(thread, make_copy(thread, map, start, to), barrier);
}

void tma_multicast(void* to, const TensorMap& map, void* barrier, uint16_t blocks, const Coordinates& start) {
  const Call call;
  Thread& thread = call.thread;
  require_own_shared(thread, barrier, sizeof(uint64_t), "mbarrier");
  BoxCopy copy = make_copy(thread, map, start, to);
  for (const Block* block : blocks_in(thread, blocks)) {
    copy.shared = block->shared.base() + SharedWindow::offset_of(to);
    start_load(thread, copy, block->shared.base() + SharedWindow::offset_of(barrier));
  }
}

void tma_store(const TensorMap& map, const void* from, const Coordinates& start) {
  const Call call;
  start_store(call.thread, make_copy(call.thread, map, start, from));
}

void tma_add(const TensorMap& map, const void* from, const Coordinates& start) {
  const Call call;
  BoxCopy copy = make_copy(call.thread, map, start, from);
  if (!copy.tensor.holds_floats) fault(call.thread, "TMA adds to a tensor that does not hold floats");
  copy.adds = true;
  start_store(call.thread, copy);
}

void tma_store_commit() {
  const Call call;
  require_arch(call.thread, 900, "TMA");
  commit_group(call.thread.stores);
}

void tma_store_wait(int pending) {
  const Call call;
  require_arch(call.thread, 900, "TMA");
  wait_for_groups(call.thread, call.thread.stores, pending, [](const BoxCopy& copy) { copy.store(); });
}

void tma_store_finish() {
  const Call call;
  Thread& thread = call.thread;
  require_arch(thread, 900, "TMA");
  if (!thread.stores.open.copies.empty())
    fault(thread, "tma_store_finish does not cover stores that are not committed");
  wait_for_groups(thread, thread.stores, 0, [](const BoxCopy& copy) { copy.store(); });
  if (thread.store_writes != 0) thread.grid->completions[std::exchange(thread.store_writes, 0)] = thread.now();
}

}  // namespace tile2cu::emulator
