// Cluster launch control: a running cluster takes over one that has not started.
#include <cstring>

#include "access.h"

namespace tile2cu::emulator {
namespace {

// The card's layout is opaque, so a kernel can only query it.
struct CancelAnswer {
  uint3 first_block;
  uint32_t verdict;
};
constexpr uint32_t kCancelled = 0xC0FFEE01, kRefused = 0xC0FFEE00;

class AnswerDelivery final : public LateWork {
 public:
  AnswerDelivery(Grid& grid, const CancelAnswer& answer, char* place, MbarrierState& barrier, uint32_t operation)
      : grid_(grid), answer_(answer), place_(place), barrier_(barrier), operation_(operation) {}

  void advance() override {
    std::memcpy(place_, &answer_, sizeof(answer_));
    grid_.completions[operation_] = barrier_.phase;
    barrier_.deliver_late(*this, sizeof(answer_));
  }

 private:
  Grid& grid_;
  CancelAnswer answer_;
  char* place_;
  MbarrierState& barrier_;
  uint32_t operation_;
};

CancelAnswer read_answer(const Thread& thread, const void* bytes) {
  CancelAnswer answer{};
  std::memcpy(&answer, bytes, sizeof(answer));
  if (answer.verdict != kCancelled && answer.verdict != kRefused) fault(thread, "this is no answer of try_cancel");
  return answer;
}

}  // namespace

void try_cancel(void* answer, void* barrier, bool to_whole_cluster) {
  const Call call;
  Thread& thread = call.thread;
  Grid& grid = *thread.grid;
  require_arch(thread, 1000, "cluster launch control");
  require_own_shared(thread, answer, sizeof(CancelAnswer), "answer of try_cancel");
  require_own_shared(thread, barrier, sizeof(uint64_t), "mbarrier");
  if (thread.block->has_seen_refusal) fault(thread, "try_cancel is undefined once the block has seen one fail");
  CancelAnswer result{{}, kRefused};
  if (grid.started < grid.total_clusters())
    result = {grid.block_index(grid.started++ * grid.shape.cluster), kCancelled};
  for (Block* block : blocks_in(thread, to_whole_cluster ? (1U << grid.shape.cluster) - 1 : 1U << thread.block->rank)) {
    MbarrierState& state = use_mbarrier(thread, block->shared.base() + SharedWindow::offset_of(barrier));
    require_init_fence(thread, state, "cluster launch control");
    char* place = block->shared.base() + SharedWindow::offset_of(answer);
    const uint32_t operation = grid.start_operation();
    RaceCheck write(thread, AccessKind::answer_write, operation);
    check_range(write, place, sizeof(result));
    LateWork& delivery =
        *block->answers.emplace_back(std::make_unique<AnswerDelivery>(grid, result, place, state, operation));
    state.late.push_back({&delivery, thread.site});
    if (completes_early()) delivery.advance();
  }
}

bool is_cancelled(const void* answer) {
  const Call call;
  const bool has_failed = read_answer(call.thread, answer).verdict == kRefused;
  call.thread.block->has_seen_refusal |= has_failed;
  return !has_failed;
}

uint3 first_cancelled_block(const void* answer) {
  const Call call;
  const CancelAnswer read = read_answer(call.thread, answer);
  if (read.verdict == kRefused) fault(call.thread, "a try_cancel that has failed names no block");
  return read.first_block;
}

}  // namespace tile2cu::emulator
