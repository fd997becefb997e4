#include "transforms/layout/chains.h"

#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include "ir/analysis/effects.h"
#include "ir/analysis/slices.h"
#include "transforms/cost/instructions.h"
#include "transforms/cost/parameters.h"
#include "transforms/layout/windows.h"

namespace tile2cu::transforms {
namespace {

/// A stage's loops are unrolled.
constexpr int64_t kMostTaps = 128;
/// The search for cuts is quadratic.
constexpr size_t kMostStages = 256;

bool lies_in(const Op& stage, const Value* value) {
  return !stage.regions().empty() && stage.region().contains(value->block());
}

/// Whether its offsets are constants once the loops of `stage` are unrolled.
bool is_fixed_window(const Op& op, const Op& stage) {
  if (!op.is(OpKind::Window) || product(op.as<Steps>().steps) != 1) return false;
  const auto offsets = op.operands().drop_front();
  return llvm::all_of(offsets, integer_of) || llvm::all_of(Slice(offsets).values(), [&](const Value* value) {
           if (!value->op()) return lies_in(stage, value) && loop_of_index(value);
           return value->type.is_scalar() &&
                  llvm::is_contained({OpKind::Constant, OpKind::Elementwise, OpKind::Pick, OpKind::Assume},
                                     value->op()->kind);
         });
}

bool has_only_scalars(const Op& op) {
  const auto is_scalar = [](const Value* value) { return !value || value->type.is_scalar(); };
  return llvm::all_of(op.operands(), is_scalar) && llvm::all_of(op.results(), is_scalar);
}

class ChainFinder {
 public:
  explicit ChainFinder(const Kernel& kernel) : free_(coordinate_functions(kernel.body)) {}

  std::vector<Chain> chains;

  void visit(const Block& block) {
    Chain stages;
    bool has_windows = false;
    for (Op* op : block.ops()) {
      if (auto stage = as_stage(*op)) {
        has_windows |= llvm::any_of(stage->inputs, [](const StageInput& input) { return input.has_windows(); });
        stages.push_back(std::move(*stage));
      } else if (!is_combination(*op)) {
        for (const auto& region : op->regions()) visit(*region);
      }
    }
    if (has_windows) split(std::move(stages));
  }

 private:
  std::optional<ChainStage> as_stage(Op& op) const {
    if ((!op.is(OpKind::Elementwise) && !op.is(OpKind::For)) || !op.result_count()) return std::nullopt;
    Value* result = op.result();
    if (result->type.size() == 1 || free_.contains(result) || stored_form(result) != result) return std::nullopt;
    ChainStage stage{&op, result->shape()};
    return add_work(stage, op, 1) ? std::optional(std::move(stage)) : std::nullopt;
  }

  bool add_inputs(ChainStage& stage, llvm::ArrayRef<Value*> operands) const {
    for (Value* operand : operands) {
      if (operand->type.is_scalar()) continue;
      Value* tile = source_of(operand, *stage.op, stage.shape);
      if (tile->type.is_scalar()) continue;
      if (tile->element().is_pointer()) return false;
      if (lies_in(*stage.op, tile)) {
        if (tile->shape() != stage.shape || defined_by(tile, OpKind::Window)) return false;
        continue;
      }
      if (llvm::any_of(stage.inputs, [&](const StageInput& input) { return input.tile == tile; })) continue;
      StageInput& input = stage.inputs.emplace_back(StageInput{.tile = tile, .is_free = free_.contains(tile)});
      for (const auto [whole, length] : llvm::zip(tile->shape(), stage.shape))
        input.reach.push_back(std::max<int64_t>(whole - length, 0));
    }
    return true;
  }

  /// Whether `op`, which runs `times` in the stage, can be done row by row.
  bool add_work(ChainStage& stage, const Op& op, int64_t times) const {
    if (has_only_scalars(op) && op.regions().empty())
      return is_pure(op) || llvm::is_contained({OpKind::Load, OpKind::Check, OpKind::Yield}, op.kind);
    if (op.is(OpKind::Window) || op.is(OpKind::Broadcast)) return true;
    if (op.is(OpKind::Yield)) return add_inputs(stage, op.operands());
    const auto is_like_stage = [&](const Value* value) {
      return value->shape() == stage.shape && !value->element().is_pointer();
    };
    const bool gives_tiles = llvm::is_contained({OpKind::Elementwise, OpKind::For, OpKind::If}, op.kind) &&
                             op.result_count() > 0 && llvm::all_of(op.results(), is_like_stage);
    if (gives_tiles ? !add_inputs(stage, op.operands()) : !op.is(OpKind::If) || !has_only_scalars(op)) return false;
    if (op.is(OpKind::Elementwise)) {
      const bool is_paired = is_narrow_integer(op.result()->element()) && is_narrow_integer(op.operand(0)->element());
      const auto elements = static_cast<double>(own_elements(*op.result(), 1) * (is_paired ? 2 : 1));
      stage.instructions += demand_of(op, 1).busy[Unit::Issue] / kIssueCycles / elements * static_cast<double>(times);
      return true;
    }
    if (op.is(OpKind::For)) {
      if (!trip_count(op) || op.as<LoopHints>().unroll.value_or(0) != 0) return false;
      times *= *trip_count(op);
    }
    return times <= kMostTaps && llvm::all_of(op.regions(), [&](const auto& region) {
             return llvm::all_of(region->ops(), [&](const Op* inner) { return add_work(stage, *inner, times); });
           });
  }

  /// Into the groups that pass tiles to one another.
  void split(Chain stages) {
    llvm::DenseMap<const Op*, int> numbers;
    llvm::IntEqClasses groups(stages.size());
    for (const auto [number, stage] : llvm::enumerate(stages)) {
      numbers[stage.op] = static_cast<int>(number);
      for (const StageInput& input : stage.inputs) {
        const int producer = numbers.lookup_or(input.tile->op(), -1);
        if (producer >= 0 && !is_stretched(input, stage)) groups.join(producer, number);
      }
    }
    groups.compress();
    std::vector<Chain> found(groups.getNumClasses());
    for (const auto [number, stage] : llvm::enumerate(stages)) found[groups[number]].push_back(std::move(stage));
    for (Chain& chain : found) {
      if (chain.size() <= kMostStages && link(chain)) chains.push_back(std::move(chain));
    }
  }

  static bool is_stretched(const StageInput& input, const ChainStage& stage) {
    return !llvm::equal(input.tile->shape(), stage.shape, std::greater_equal<>());
  }

  /// Whether any stage takes windows of another.
  static bool link(Chain& chain) {
    llvm::DenseMap<const Op*, int> numbers;
    bool is_chain = false;
    for (const auto [number, stage] : llvm::enumerate(chain)) {
      numbers[stage.op] = static_cast<int>(number);
      for (StageInput& input : stage.inputs) {
        if (!is_stretched(input, stage)) input.producer = numbers.lookup_or(input.tile->op(), -1);
        is_chain |= input.producer >= 0 && input.has_windows();
      }
    }
    for (ChainStage& stage : is_chain ? llvm::MutableArrayRef(chain) : llvm::MutableArrayRef<ChainStage>()) {
      stage.deadline = first_stage_from(chain, next_write(stage));
      for (Value* result : stage.op->results()) {
        stage.last_readers.push_back(-1);
        follow_uses(chain, numbers, stage, result, result);
      }
    }
    return is_chain;
  }

  /// What the loads of a stage, such as those of weights, must stay ahead of.
  static const Op* next_write(const ChainStage& stage) {
    const Op* end = stage.op->block()->yield();
    if (stage.op->regions().empty() || collect(stage.op->region(), OpKind::Load).empty()) return end;
    const auto writes = [](const Op& op) { return has_effect(op) && !op.is(OpKind::Check); };
    const Op* next = stage.op->next();
    for (; next != end; next = next->next()) {
      bool is_write = writes(*next);
      for (const auto& region : next->regions()) walk(*region, [&](const Op& inner) { is_write |= writes(inner); });
      if (is_write) break;
    }
    return next;
  }

  /// The first operation that `store`, with the stores after it, cannot be moved past.
  static const Op* next_obstacle(const Op& store) {
    const Op* next = store.next();
    while (next->is(OpKind::Store) || only_computes(*next)) next = next->next();
    return next;
  }

  static int first_stage_from(const Chain& chain, const Op* op) {
    return static_cast<int>(
        llvm::partition_point(chain, [&](const ChainStage& stage) { return stage.op->is_before(*op); }) -
        chain.begin());
  }

  /// Of `view`, which is `result` or a window of it.
  static void follow_uses(const Chain& chain, const llvm::DenseMap<const Op*, int>& numbers, ChainStage& stage,
                          const Value* result, Value* view) {
    for (const Use& use : view->uses()) {
      if (use.user->is(OpKind::Window)) {
        follow_uses(chain, numbers, stage, result, use.user->result());
        continue;
      }
      const Op* user = use.user->ancestor_in(stage.op->block());
      int reader = numbers.lookup_or(user, -1);
      if (reader < 0 || view->shape() != chain[reader].shape || source_of(view, *user, view->shape()) != result) {
        reader = static_cast<int>(chain.size());
        stage.deadline =
            std::min(stage.deadline, first_stage_from(chain, user->is(OpKind::Store) ? next_obstacle(*user) : user));
      }
      stage.last_readers.back() = std::max(stage.last_readers.back(), reader);
    }
  }

  llvm::DenseSet<const Value*> free_;
};

}  // namespace

bool only_computes(const Op& op) {
  if (!op.is(OpKind::For) && !op.is(OpKind::If)) return is_pure(op) || op.is(OpKind::Check);
  return llvm::all_of(op.regions(), [](const auto& region) {
    return llvm::all_of(region->ops(),
                        [](const Op* inner) { return inner->is(OpKind::Yield) || only_computes(*inner); });
  });
}

bool StageInput::has_windows() const {
  return llvm::any_of(reach, [](int64_t length) { return length > 0; });
}

std::vector<Chain> find_chains(const Kernel& kernel) {
  if (collect(kernel.body, OpKind::Window).empty()) return {};
  ChainFinder finder(kernel);
  finder.visit(kernel.body);
  return std::move(finder.chains);
}

Value* source_of(Value* operand, const Op& stage, const Shape& shape) {
  if (defined_by(operand, OpKind::Broadcast)) return without_broadcast(operand);
  if (operand->shape() != shape) return operand;
  while (operand->op() && is_fixed_window(*operand->op(), stage)) operand = operand->op()->operand(0);
  return operand;
}

Value* stored_form(Value* tile) {
  const Op* conversion = defined_by(tile, Math::Convert);
  Value* narrow = conversion ? conversion->operand(0) : nullptr;
  return narrow && narrow->element().bytes() <= tile->element().bytes() && !loads_of(trace_axes(narrow).tile).empty()
             ? narrow
             : tile;
}

}  // namespace tile2cu::transforms
