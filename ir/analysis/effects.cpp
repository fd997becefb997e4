#include "ir/analysis/effects.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include "ir/builder.h"
#include "ir/roles.h"
#include "ir/sorting.h"
#include "ir/tokens.h"

namespace tile2cu::ir {
namespace {

using Place = Effect::Place;

bool is_shared(const Value* value) { return value && value->storage == Storage::Shared; }

/// The layout in which `op` reads or writes all of a shared tile; null if it has none.
const Layout* moved_layout(const Op& op) {
  if (op.is(OpKind::Copy) || op.is(OpKind::CopyAsync)) {
    const Transfer& transfer = op.as<AccessAttributes>().transfer;
    return transfer.is_flat ? nullptr : &transfer.layout;
  }
  if (!op.is(OpKind::ReadShared) && !op.is(OpKind::WriteShared)) return nullptr;
  const auto& transfer = op.as<SharedTransfer>();
  const bool is_part = op.operands().size() > 2;
  return is_part || transfer.matrices || transfer.shifted_step || transfer.reads_padding ? nullptr : &transfer.layout;
}

Effect on_buffer(const Op& op, const Value* shared, bool writes, Agent agent) {
  const Op& slot = *slot_of(shared);
  Effect effect{&op, Place::Buffer, writes, agent, &buffer_of(shared)};
  if (!slot.operands().empty()) effect.stage = stage_of(slot.operand(0), effect.buffer->stages);
  if (shared == slot.result()) effect.layout = moved_layout(op);
  return effect;
}

/// Who touches its operand of that number.
Agent agent_of(const Op& op, unsigned operand) {
  if (op.is(OpKind::CopyAsync)) return Agent::AsyncCopy;
  if (is_access(op)) return op.as<AccessAttributes>().transfer.map ? Agent::Tma : Agent::Threads;
  // Threads load scales, and the rows that no descriptor can follow.
  const bool is_described =
      reads_descriptors(op) && (operand == 1 || (operand == 0 && op.as<MmaAttributes>().forms[0].group_rows));
  return is_described ? Agent::TensorCores : Agent::Threads;
}

/// What `op` reads and writes, whenever that ends.
llvm::SmallVector<Effect, 2> accesses_of(const Op& op) {
  llvm::SmallVector<Effect, 2> effects;
  if (op.is(OpKind::Print) || op.is(OpKind::Trap)) effects.push_back({&op, Place::Output, true});
  if (op.is(OpKind::Specialize)) effects.push_back({&op, Place::Everything, true});
  if (is_access(op) || is_opaque(op))
    effects.push_back({&op, Place::Array, writes_global(op) || is_opaque(op), agent_of(op, 0)});
  // A shared array's buffer counts only against those that overlay it.
  if (const Op* array = is_access(op) ? shared_array_of(op.operand(0)) : nullptr)
    effects.push_back({&op, Place::Buffer, false, Agent::Threads, array->as<ArrayAttributes>().buffer});
  for (const auto [index, operand] : llvm::enumerate(is_view(op) ? llvm::ArrayRef<Value*>() : op.operands())) {
    const bool writes =
        is_access(op) ? !writes_global(op) : index == 0 && (op.is(OpKind::WriteShared) || op.is(OpKind::WritePiece));
    if (is_shared(operand)) effects.push_back(on_buffer(op, operand, writes, agent_of(op, index)));
  }
  if (is_combination(op)) walk(op.region(), [&](Op& inner) { effects.append(accesses_of(inner)); });
  return effects;
}

/// The operations by `agent` that touch a buffer of the kind that `is_wanted`.
std::vector<const Op*> users_of(const Op& anywhere, Agent agent, llvm::function_ref<bool(const Buffer&)> is_wanted) {
  const Op* outermost = &anywhere;
  while (outermost->parent()) outermost = outermost->parent();
  std::vector<const Op*> users;
  walk(*outermost->block(), [&](Op& op) {
    const auto touches = [&](const auto& operand) {
      return is_shared(operand.value()) && agent_of(op, operand.index()) == agent &&
             is_wanted(buffer_of(operand.value()));
    };
    if (llvm::any_of(llvm::enumerate(op.operands()), touches)) users.push_back(&op);
  });
  return users;
}

/// What `agent` has done for the operations that `wait` completes.
llvm::SmallVector<Effect, 2> completed(const Op& wait, llvm::ArrayRef<const Op*> awaited, Agent agent) {
  llvm::SmallVector<Effect, 2> effects;
  for (const Op* op : awaited) {
    const bool is_latest = llvm::any_of(wait.operands(), [&](const Value* value) { return value->op() == op; });
    for (Effect effect : accesses_of(*op)) {
      // An earlier execution may have had any stage.
      if (!is_latest) effect.stage.reset();
      if (effect.agent == agent) effects.push_back(effect);
    }
  }
  return effects;
}

Effects effects_of_wait(const Op& wait, Agent agent) {
  std::vector<const Op*> awaited;
  llvm::append_range(awaited, awaited_by(wait));
  if (const Buffer* source = wait.as<Pending>().source)
    awaited = users_of(wait, agent, [&](const Buffer& buffer) { return &buffer == source; });
  Effects effects{.finished = completed(wait, awaited, agent)};
  if (agent == Agent::Tma && !wait.as<Pending>().until_written)
    llvm::erase_if(effects.finished, [](const Effect& effect) { return effect.writes; });
  return effects;
}

Effects effects_of_queue_wait(const Op& wait) {
  const auto is_of_queue = [&](const Buffer& buffer) { return buffer.queue == wait.as<QueueRef>().queue; };
  Effects effects;
  effects.received.append(completed(wait, users_of(wait, Agent::AsyncCopy, is_of_queue), Agent::AsyncCopy));
  return effects;
}

/// A network that crosses warps has a barrier before each write to its exchange, and another before it reads that.
Effects effects_of_sort(const Op& sort) {
  Effects effects{.joins = sort.operands().size() > 1 ? Scope::Team : Scope::None};
  if (is_shared(sort.operand(0))) effects.started.push_back(on_buffer(sort, sort.operand(0), false, Agent::Threads));
  // The elements at the positions that it has found are fetched last.
  if (effects.joins == Scope::None || (gives_positions(sort) && !sort.result(0)->uses().empty()))
    effects.finished = effects.started;
  for (const Value* exchange : sort.operands().drop_front())
    effects.finished.push_back(on_buffer(sort, exchange, false, Agent::Threads));
  return effects;
}

}  // namespace

bool is_pure(const Op& op) {
  switch (op.kind) {
    case OpKind::Constant:
    case OpKind::BlockId:
    case OpKind::BlockCount:
    case OpKind::Global:
    case OpKind::ClusterRank:
    case OpKind::Iota:
    case OpKind::Elementwise:
    case OpKind::Pick:
    case OpKind::Concatenate:
    case OpKind::Gather:
    case OpKind::ConvertLayout:
    case OpKind::Slot:
    case OpKind::TensorTile:
    case OpKind::PersistentBlockId:
    case OpKind::PersistentBlockCount:
    case OpKind::GridSize:
    case OpKind::AllAligned:
      return true;
    default:
      return is_view(op);
  }
}

bool has_effect(const Op& op) {
  if (op.is(OpKind::Map)) return op.as<Routine>().accesses_memory;
  if (op.is(OpKind::Mma)) return op.operand(2)->storage == Storage::Tensor;
  if (op.is(OpKind::Sum) || op.is(OpKind::Slide) || op.is(OpKind::SetSlice)) return false;
  if (op.is(OpKind::Merge) || op.is(OpKind::Permutation) || op.is(OpKind::Pin)) return false;
  if (op.is(OpKind::Sort) || op.is(OpKind::SharedArray) || op.is(OpKind::Channel)) return false;
  return !is_pure(op) && op.regions().empty() && !op.is(OpKind::Load) && !op.is(OpKind::TensorLoad) &&
         !op.is(OpKind::ReadShared) && !op.is(OpKind::Pack) && !op.is(OpKind::Shuffle) && !op.is(OpKind::Yield);
}

bool may_trap(const Op& op) {
  const bool divides = op.is(Math::Div) || op.is(Math::Remainder) || op.is(Math::FloorDiv) || op.is(Math::CeilDiv);
  return divides && op.result()->element().is_integer() && !(integer_of(op.operand(1)) > 0);
}

bool writes_global(const Op& op) {
  return op.is(OpKind::Store) || op.is(OpKind::TmaStore) ||
         (op.is(OpKind::Atomic) && op.as<AccessAttributes>().atomic != AtomicKind::Load);
}

bool is_opaque(const Op& op) {
  const auto* routine = std::get_if<Routine>(&op.attributes);
  return routine ? routine->accesses_memory : joins_blocks(op);
}

bool is_ordering(const Op& op) {
  return op.is(OpKind::Atomic) ? op.as<AccessAttributes>().order != MemoryOrder::Relaxed : is_opaque(op);
}

Stage stage_of(const Value* value, int64_t stages) {
  const auto moved = [&](Stage stage, int64_t by) {
    return Stage{stage.base, llvm::mod(stage.offset + by % stages, stages)};
  };
  if (const auto constant = integer_of(value)) return moved({}, *constant);
  const Op* op = defined_by(value, OpKind::Elementwise);
  const auto number = op && op->operands().size() == 2 ? integer_of(op->operand(1)) : std::nullopt;
  if (!number || *number < -stages || *number > stages) return {value};
  if (op->is(Math::Add) || (op->is(Math::Xor) && stages == 2)) return moved(stage_of(op->operand(0), stages), *number);
  const bool wraps = (op->is(Math::Remainder) && *number == stages) ||
                     (op->is(Math::And) && *number == stages - 1 && llvm::isPowerOf2_64(stages));
  return wraps ? stage_of(op->operand(0), stages) : Stage{value};
}

Effects effects_of(const Op& op) {
  switch (op.kind) {
    case OpKind::Barrier:
    case OpKind::ClusterSync:
    case OpKind::GridSync:
      return {.joins = Scope::Team};
    case OpKind::WarpBarrier:
      return {.joins = Scope::Warp};
    case OpKind::CopyWait:
      return effects_of_wait(op, Agent::AsyncCopy);
    case OpKind::StoreWait:
      return effects_of_wait(op, Agent::Tma);
    case OpKind::MmaWait:
      return effects_of_wait(op, Agent::TensorCores);
    case OpKind::QueueWait:
      return effects_of_queue_wait(op);
    case OpKind::QueueCommit:
      return {.signals = true};
    case OpKind::QueueRelease: {
      const Queue& queue = *op.as<QueueRef>().queue;
      return {.signals = true, .frees_for_tma = queue.read_by_threads && queue.bytes > 0};
    }
    case OpKind::Sort:
      return effects_of_sort(op);
    default:
      break;
  }
  Effects effects{.started = accesses_of(op), .signals = op.is(OpKind::Specialize)};
  // Nothing touches what a copy does until its wait. Sums reach theirs through loops, so their operands count at once
  // too.
  llvm::copy_if(effects.started, std::back_inserter(effects.finished), [](const Effect& effect) {
    return effect.agent == Agent::Threads || effect.agent == Agent::TensorCores;
  });
  return effects;
}

bool blocks_communicate(const Kernel& kernel) {
  bool communicate = kernel.signature.cluster > 1 || kernel.signature.joins_grid;
  walk(kernel.body, [&](Op& op) {
    const bool is_seen = op.is(OpKind::Atomic) && op.result_count() && !op.result()->uses().empty();
    communicate |= is_opaque(op) || ((is_ordering(op) || is_seen) && !shared_array_of(op.operand(0)));
  });
  return communicate;
}

Op& grid_loop(const Block& scope) {
  Op* op = scope.front();
  while (!op->is(OpKind::For) || !op->as<LoopHints>().walks_grid) op = op->next();
  return *op;
}

Op* enclosing_loop(const Op& op) {
  Op* parent = op.parent();
  while (parent && !is_loop(*parent)) parent = parent->parent();
  return parent && parent->is(OpKind::For) && parent->as<LoopHints>().walks_grid ? nullptr : parent;
}

bool is_in_combiner(const Op& op) {
  const Op* parent = op.parent();
  return parent && (is_combination(*parent) || is_in_combiner(*parent));
}

bool may_precede(Op& a, Op& b) {
  for (Op* outer = &a; outer; outer = outer->parent()) {
    const Op* other = b.ancestor_in(outer->block());
    if (other) return outer->is_before(*other) || enclosing_loop(*outer) || outer->is(OpKind::Role);
  }
  return false;
}

}  // namespace tile2cu::ir
