// Gives the operations of each loop a stage and an order, so that what takes long starts early. This is the only step
// of the pipeliner with policies; `expand` carries them out.
//
//   %t = load(index + i)             [stage=-3] %t = load(index + i)          a gather's positions come first
//   copy_async(a + %t)               [stage=-2] copy_async(a + %t)            into one of 3 stages
//   %s = mma(q, k); mma_wait         %s = mma(q, k); mma_wait
//   %p = exp(%s)                     %p = exp(%s)                             beside the MMA of the iteration before
//   %o = mma(%p, v); mma_wait        [stage=1] %o = mma(%p, v); mma_wait
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "ir/access.h"
#include "ir/analysis/effects.h"
#include "ir/analysis/signs.h"
#include "ir/tokens.h"
#include "transforms/cost/budget.h"
#include "transforms/cost/parameters.h"
#include "transforms/cost/registers.h"
#include "transforms/passes.h"
#include "transforms/pipelining/buffer_loads.h"
#include "transforms/pipelining/iterations.h"
#include "transforms/pipelining/late_mmas.h"
#include "transforms/pipelining/lookahead.h"
#include "transforms/pipelining/mma_order.h"
#include "transforms/pipelining/producer_copies.h"

namespace tile2cu::transforms {
namespace {

/// The parts of the steady state, in their order.
enum Order : uint8_t {
  kLoads = 1,
  /// Stage 0, up to its first wait for an MMA.
  kHead,
  /// Behind the start of an MMA, copies cost the tensor cores nothing.
  kCopies,
  /// Stage 1, up to the wait for its own MMAs.
  kLateHead,
  kMiddle,
  kLateRest,
  /// What writes the registers that late MMAs read.
  kOperands,
};

/// Whether it is `exp(a - max(a, b))`, which is 1 unless a running maximum rises.
bool is_decay(const Value* factor) {
  const Op* power = factor->op();
  const Op* gap =
      power && (power->is(Math::Exp) || power->is(Math::Exp2)) ? defined_by(power->operand(0), Math::Sub) : nullptr;
  const Op* maximum = gap ? gap->operand(1)->op() : nullptr;
  return maximum && is_maximum(*maximum) && llvm::is_contained(maximum->operands(), gap->operand(0));
}

/// A late MMA's sums are scaled while another MMA runs, where a test costs no time.
void skip_idle_scaling(const Op& mma) {
  Op* scaling = defined_by(mma.operand(2), Math::Mul);
  if (!scaling || !scaling->as<Arithmetic>().has_default_modes() || scaling->result()->element() != Scalar::F32) return;
  if (is_decay(scaling->operand(0))) scaling->set_operands({scaling->operand(1), scaling->operand(0)});
  scaling->as<Arithmetic>().is_often_idle = is_decay(scaling->operand(1));
}

class LoopScheduler {
 public:
  LoopScheduler(Kernel& kernel, const Plan& plan, Op& loop)
      : kernel_(kernel), plan_(plan), loop_(loop), body_(loop.region()) {}

  void run() {
    choose_copies();
    late_ = defer_dependent_mmas(kernel_, loop_);
    if (late_.empty()) late_ = defer_last_wait(kernel_, plan_, loop_);
    choose_loads();
    if (copies_.empty() && late_.empty() && loads_.empty()) return;

    place_body();
    const int distance = stages_ - 1 - (is_stage_held() ? 1 : 0);
    const bool has_mma = llvm::any_of(body_.ops(), [](const Op* op) { return stays_in_flight(*op); });
    for (Op* copy : copies_) copy->placement = {-distance, has_mma ? kCopies : kLoads};
    const std::vector<Op*> addresses = lookahead_for(kernel_, loop_, copies_).loads;
    // The fence before a stage is freed would wait for a load that has only just started.
    const bool fences_first = has_mma && llvm::any_of(own(OpKind::QueueRelease), [&](const Op* release) {
                                return is_read_by_threads(kernel_, *release->as<QueueRef>().queue) &&
                                       release->parent() == &loop_ && release->placement->order == kHead;
                              });
    for (Op* load : loads_) {
      const bool is_address = llvm::is_contained(addresses, load);
      load->placement = {is_address ? -distance - 1 : -1,
                         fences_first && !is_address && !load->result()->type.is_scalar() ? kCopies : kLoads};
    }
  }

 private:
  std::vector<Op*> own(OpKind kind) const {
    std::vector<Op*> ops = collect(body_, kind);
    llvm::erase_if(ops, [&](const Op* op) { return enclosing_loop(*op) != &loop_ || is_in_combiner(*op); });
    return ops;
  }

  void choose_copies() {
    int64_t bytes = 0;
    bool is_light = true;
    for (Op* copy : own(OpKind::CopyAsync)) {
      const Value* tile = access_of(*copy).shared;
      if (buffer_of(tile).is_resident || buffer_of(tile).queue) continue;
      copies_.push_back(copy);
      const auto obstacle = tile->block() == copy->block()
                                ? lookahead_for(kernel_, loop_, copies_).obstacle
                                : Obstacle{"tiles at a border are loaded in another way", "pad with zero"};
      if (obstacle) {
        remark(kernel_, *copies_.back(), kPipelining, *obstacle);
        copies_.pop_back();
        continue;
      }
      bytes += buffer_of(tile).stage_bytes();
      is_light &= only_streams(kernel_, plan_, tile);
    }
    if (copies_.empty()) return;
    // Beside a producer's queue, a further stage costs no resident block, and lets an MMA run into the next iteration.
    const bool holds_stage =
        !own(OpKind::QueueWait).empty() && llvm::any_of(body_.ops(), [](const Op* op) { return stays_in_flight(*op); });
    stages_ = pipeline_stages(kernel_, plan_, loop_, bytes, holds_stage || (is_light && bytes <= kSmallStage) ? 4 : 3);
    if (stages_ == 1) copies_.clear();
    for (const Op* copy : copies_) buffer_of(access_of(*copy).shared).stages = stages_;
  }

  /// nvcc moves no load across a wait, so in a loop that has one, small loads go into registers an iteration ahead.
  void choose_loads() {
    const bool waits = !copies_.empty() || !own(OpKind::QueueWait).empty() || !own(OpKind::TmaLoad).empty() ||
                       llvm::any_of(own(OpKind::CopyAsync), [](const Op* copy) { return is_producers_load(*copy); });
    if (!waits || !loops_inside_out(body_).empty() || loop_.as<LoopHints>().unroll || trip_count(loop_) == 1) return;
    int64_t registers = 0;
    for (Op* load : own(OpKind::Load)) {
      const int64_t own_registers = std::max<int64_t>(registers_of(*load->result()), 1);
      if (registers + own_registers > kMostPrefetchedRegisters || may_be_shared(kernel_, load->operand(0))) continue;
      const Lookahead ahead = lookahead_for(kernel_, loop_, load);
      // A load that finds the next iteration would have to be awaited before this one could start.
      const bool is_chased = !ahead.loads.empty() && llvm::any_of(ahead.arguments, [](const Value* value) {
        return carried(value).has_value();
      });
      if (ahead.obstacle || !ahead.speculated.empty() || ahead.arguments.empty() || is_chased) continue;
      registers += own_registers;
      loads_.push_back(load);
    }
  }

  /// Whether a late wait keeps a stage of the copies' buffers busy.
  bool is_stage_held() const {
    const auto is_copied = [&](const Buffer* buffer) {
      return llvm::any_of(copies_, [&](const Op* copy) { return &buffer_of(access_of(*copy).shared) == buffer; });
    };
    return llvm::any_of(late_, [&](const Op* op) {
      return op->is(OpKind::MmaWait) && llvm::any_of(awaited_by(*op), [&](const Op* mma) {
               return llvm::any_of(buffers_read_by(*mma), is_copied);
             });
    });
  }

  /// Whether it makes the register operand of a late MMA, or the narrow numbers for that.
  bool makes_operand(const Op& op) const {
    if (!op.is(OpKind::Pack) && !op.is(Math::Convert)) return false;
    return llvm::all_of(op.result()->uses(), [&](const Use& use) {
      return op.is(OpKind::Pack) ? late_.contains(use.user)
                                 : use.user->is(OpKind::Pack) && !late_.contains(use.user) && makes_operand(*use.user);
    });
  }

  void place_body() const {
    bool has_waited = false, has_late_mma = false, has_waited_late = false;
    for (Op* op = body_.front(); op != body_.yield(); op = op->next()) {
      if (late_.contains(op)) {
        if (op->is(OpKind::Mma)) skip_idle_scaling(*op);
        has_late_mma |= op->is(OpKind::Mma);
        has_waited_late |= has_late_mma && op->is(OpKind::MmaWait);
        op->placement = {1, has_waited_late ? kLateRest : kLateHead};
      } else {
        has_waited |= op->is(OpKind::MmaWait) || (op->is(OpKind::QueueWait) && op->as<QueueRef>().queue->holds_sums);
        op->placement = {0, makes_operand(*op) ? kOperands : has_waited ? kMiddle : kHead};
      }
    }
  }

  Kernel& kernel_;
  const Plan& plan_;
  Op& loop_;
  const Block& body_;
  std::vector<Op*> copies_, loads_;
  int stages_ = 1;
  OpSet late_;
};

}  // namespace

void schedule_loops(Kernel& kernel, const Plan& plan) {
  llvm::SetVector<Block*> blocks;
  for (const Op* mma : collect(kernel.body, OpKind::Mma)) blocks.insert(mma->block());
  for (Block* block : blocks) order_mmas(kernel, plan, *block);
  for (Op* loop : loops_inside_out(kernel.body)) LoopScheduler(kernel, plan, *loop).run();
}

}  // namespace tile2cu::transforms
