#include "transforms/pairs/choice.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/STLExtras.h>

#include <cmath>

#include "ir/builder.h"
#include "transforms/layout/min_cut.h"
#include "transforms/layout/slides.h"

namespace tile2cu::transforms {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

/// Instructions for each element. Unpacking is rated a little high, so that a tie keeps the plain code.
constexpr double kUnpack = 1.25, kTakeFromWord = 0.75, kSavedInStore = 0.5;

struct Candidate {
  Value* value;
  Values inputs;
  /// Instructions for each element, and for each pair.
  double single = 0, paired = 0;
  std::optional<Recipe> recipe;
  /// The axes along which it can be paired, as bits.
  unsigned axes = 0;
  Layout layout;
};

Value* representative(Value* value) {
  const auto iter_arg = carried(value);
  return iter_arg ? iter_arg->argument : value;
}

double executions(const Block* block) {
  constexpr double kAssumedTrips = 8, kMost = 1e6;
  double count = 1;
  for (const Op* op = block->parent(); op; op = op->parent())
    count *= is_loop(*op) ? static_cast<double>(trip_count(*op).value_or(kAssumedTrips)) : 1;
  return std::min(count, kMost);
}

/// For so many instructions on each of a thread's registers.
int64_t cost_of(double instructions, const Layout& layout, const Block* block) {
  constexpr double kResolution = 64;
  return std::llround(instructions * kResolution * static_cast<double>(layout.registers()) * executions(block));
}

bool is_stored_by_words(const Use& use) {
  const Op& user = *use.user;
  if (user.is(OpKind::Pack)) return true;
  const Value* value = user.operand(use.index);
  int64_t vector = 0;
  if (user.is(OpKind::WriteShared)) vector = user.as<SharedTransfer>().vector;
  if (user.is(OpKind::Store) && access_of(user).data == value && access_of(user).mask != value)
    vector = user.as<AccessAttributes>().transfer.vector;
  return value->element().bytes() <= 2 && vector * value->element().bytes() >= 4;
}

/// The value that a use helps to make; null if there is none, or several.
Value* made_by(const Use& use) {
  Op& user = *use.user;
  Op* control = user.is(OpKind::Yield) ? user.parent() : &user;
  if (!control) return nullptr;
  if (!is_loop(*control) && !control->is(OpKind::If)) return user.result_count() == 1 ? user.result() : nullptr;
  const unsigned position = use.index - (user.is(OpKind::For) ? kLoopBounds : 0);
  return position < control->result_count() ? representative(control->result(position)) : nullptr;
}

bool can_pair(const Value* value, int axis) {
  const auto layout = paired(value->layout, axis);
  const Op* op = value->op();
  if (!layout || !op) return layout.has_value();
  if (op->is(OpKind::Slide)) return axis != op->as<Sliding>().axis;
  if (op->is(OpKind::ReadShared))
    return axis == op->as<SharedTransfer>().axis && value->layout.run_length(axis) % 2 == 0;
  return !op->is(OpKind::Concatenate) || llvm::all_of(op->operands(), [&](const Value* part) {
    const int along = op->as<Axis>().axis;
    return layout->truncated(along, part->shape()[along]).has_value();
  });
}

/// The axis whose pairs lie nearest together in the registers, as they will in memory.
int best_axis(const Layout& layout, unsigned axes) {
  std::optional<std::pair<int64_t, int>> best;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    for (const Digit& digit : layout.digits(axis)) {
      if ((axes >> axis & 1) == 0 || digit.owner != Owner::Register) continue;
      if (!best || digit.stride < best->first) best = {digit.stride, axis};
      break;
    }
  }
  return best->second;
}

bool splits_pairs(const Candidate& each) {
  const Op* window = defined_by(each.value, OpKind::Window);
  const int axis = pair_step(each.layout)->axis;
  return window && (window->as<Steps>().steps[axis] > 1 || integer_of(window->operand(1 + axis)).value_or(1) % 2 != 0);
}

class Chooser {
 public:
  Chooser(const Kernel& kernel, TileRanges& ranges) : target_(kernel.target()), ranges_(ranges) {
    walk(kernel.body, [&](Op& op) {
      for (Value* result : op.results()) consider(representative(result));
    });
  }

  llvm::MapVector<Value*, Pairing> choose() {
    // An inner operation is done by its user's recipe, or stays as it is.
    llvm::erase_if(candidates_, [&](const Candidate& each) { return inner_.contains(each.value->op()); });
    numbers_.clear();
    for (const Candidate& each : candidates_) numbers_[each.value] = cut_.add_node();
    choose_axes();
    for (const Candidate& each : candidates_) {
      add_own_costs(each);
      add_input_costs(each);
      add_use_costs(each, each.value);
      if (const auto iter_arg = carried(each.value)) add_use_costs(each, iter_arg->result);
    }
    const std::vector<bool> is_chosen = cut_.solve();
    llvm::MapVector<Value*, Pairing> chosen;
    for (const auto [number, each] : llvm::enumerate(candidates_)) {
      if (is_chosen[number]) chosen[each.value] = {each.layout, each.recipe};
    }
    return chosen;
  }

 private:
  std::optional<int> number_of(Value* value) const {
    const auto found = numbers_.find(value ? representative(value) : nullptr);
    return found == numbers_.end() ? std::nullopt : std::optional(found->second);
  }

  /// Fills in what `value` is made from, if pairs can make it.
  bool describe(Candidate& candidate) {
    const Value* value = candidate.value;
    if (const auto iter_arg = carried(value)) {
      candidate.inputs = {iter_arg->initial_value(), iter_arg->next_value()};
      return true;
    }
    const Op& op = *value->op();
    if (op.is(OpKind::If)) {
      for (const auto& side : op.regions()) candidate.inputs.push_back(side->yield()->operand(value->index()));
    } else if (op.is(OpKind::Concatenate)) {
      candidate.inputs = Values(op.operands());
    } else if (op.is(OpKind::Slide)) {
      // Without a bias, each step is one instruction.
      candidate.inputs = Values(op.operands());
      candidate.single = candidate.paired = sliding_operations(op);
      return ranges_.of(value).within({0, kHalfValues - 1}) &&
             (op.as<Sliding>().math == Math::Add || target_.has_integer_pairs);
    } else if (is_view(op)) {
      candidate.inputs = {op.operand(0)};
      return number_of(op.operand(0)).has_value();
    } else if (op.is(OpKind::ReadShared)) {
      const auto& transfer = op.as<SharedTransfer>();
      candidate.single = kTakeFromWord;
      candidate.paired = 1;
      return transfer.shifted_step && transfer.layout == value->layout &&
             transfer.vector * value->element().bytes() >= 4 &&
             (value->element() == Scalar::U8 || value->element() == Scalar::U16);
    } else if (auto recipe = recipe_for(op, ranges_, target_)) {
      candidate.recipe = std::move(recipe);
      candidate.inputs = candidate.recipe->inputs;
      candidate.single = candidate.recipe->single;
      candidate.paired = candidate.recipe->paired;
    }
    return candidate.recipe || !candidate.inputs.empty();
  }

  void consider(Value* value) {
    const Element type = value->element();
    if (value->storage != Storage::Registers ||
        !(type.is_integer() ? fits_half(ranges_.of(value)) : is_half_float(type)))
      return;
    Candidate candidate{value};
    for (int axis = 0; axis < value->type.rank(); ++axis) candidate.axes |= unsigned{can_pair(value, axis)} << axis;
    if (candidate.axes == 0 || !describe(candidate)) return;
    for (Value*& input : candidate.inputs) {
      if (without_broadcast(input)->type.is_scalar()) input = without_broadcast(input);
      if (input->storage == Storage::Shared || (!candidate.recipe && !fits_half(ranges_.of(input)))) return;
    }
    const auto is_scalar = [](const Value* input) { return input->type.is_scalar(); };
    if (candidate.recipe && !candidate.inputs.empty() && llvm::all_of(candidate.inputs, is_scalar)) return;
    if (candidate.recipe && candidate.recipe->inner) inner_.insert(candidate.recipe->inner);
    numbers_[value] = static_cast<int>(candidates_.size());
    candidates_.push_back(std::move(candidate));
  }

  /// Tiles that meet element by element take one axis, if some axis suits them all.
  void choose_axes() {
    llvm::IntEqClasses classes(candidates_.size());
    for (const auto [number, each] : llvm::enumerate(candidates_)) {
      if (each.value->op() && is_view(*each.value->op())) continue;
      for (Value* input : each.inputs) {
        const bool is_stretched = each.recipe && input->shape() != each.value->shape();
        if (number_of(input) && !is_stretched && !defined_by(input, OpKind::ReadShared))
          classes.join(number, *number_of(input));
      }
    }
    classes.compress();
    std::vector<unsigned> common(classes.getNumClasses(), ~0U);
    for (const auto [number, each] : llvm::enumerate(candidates_)) common[classes[number]] &= each.axes;
    for (const auto [number, each] : llvm::enumerate(candidates_)) {
      unsigned& axes = common[classes[number]];
      const int axis = best_axis(each.value->layout, axes ? axes : each.axes);
      if (axes) axes = 1U << axis;
      each.layout = *paired(each.value->layout, axis);
    }
  }

  void add_own_costs(const Candidate& each) {
    const Block* block = each.value->block();
    // Overlapping windows share the permutes.
    const double permutes = splits_pairs(each) ? 0.5 : 0;
    cut_.add_cost(*number_of(each.value), cost_of(each.paired + permutes, each.layout, block) -
                                              cost_of(each.single, each.value->layout, block));
  }

  /// The instructions that make one pair from the elements of `input`.
  double packing(const Value* input) {
    const double offset = ranges_.of(input).low < 0 && fits_half(ranges_.of(input)) ? 2 : 0,
                 mask = input->element().is_bool() ? 2 : 0;
    if (!comes_in_words(input)) return 1 + offset + 2 * mask + (input->storage == Storage::Registers ? 0 : 2);
    return (input->element().bytes() == 1 ? 1 : 0) + offset / 2 + mask;
  }

  void add_input_costs(const Candidate& each) {
    const int own = *number_of(each.value);
    for (Value* input : each.inputs) {
      if (input->type.is_scalar()) continue;
      const auto source = number_of(input);
      if (each.value->op() && is_view(*each.value->op())) {
        cut_.add_cost(own, *source, MinCut::kForbidden);
        continue;
      }
      const Block* block = input->storage == Storage::Registers ? input->block() : each.value->block();
      const bool is_part = defined_by(each.value, OpKind::Concatenate) && input->storage == Storage::Registers;
      const Layout& layout = is_part ? input->layout : each.value->layout;
      // Words that a branch or a loop only hands on stay whole, and floating instructions can read either half.
      if (comes_in_words(input) && input->element().is_integer() && !lies_in_words(each.value))
        cut_.add_cost(own, -cost_of(kTakeFromWord / static_cast<double>(input->uses().size()), layout, block));
      // One node stands for "some user wants it packed".
      const auto [pack, is_new] = packs_.try_emplace(input);
      if (is_new) {
        pack->second = cut_.add_node();
        const int64_t cost = cost_of(packing(before_widening(input)) / 2, layout, block);
        source ? cut_.add_cost(pack->second, *source, cost) : cut_.add_cost(pack->second, cost);
      }
      cut_.add_cost(own, pack->second, MinCut::kForbidden);
    }
  }

  void add_use_costs(const Candidate& each, const Value* face) {
    const int own = *number_of(each.value);
    // One node stands for "all users take it paired".
    const int packed_only = cut_.add_node();
    const Block* block = face->block();
    const bool is_negative = ranges_.of(each.value).low < 0;
    cut_.add_cost(own, packed_only, cost_of(kUnpack + is_negative, each.value->layout, block));
    for (const Use& use : face->uses()) {
      if (use.user->is(OpKind::Check)) continue;
      if (is_stored_by_words(use)) {
        const double saved = lies_in_words(each.value) ? -kSavedInStore : kSavedInStore;
        if (each.value->element().is_integer())
          cut_.add_cost(own, -cost_of(saved, each.value->layout, use.user->block()));
        continue;
      }
      for (const Use& outer : inner_.contains(use.user) ? use.user->result()->uses() : llvm::ArrayRef(use)) {
        if (const auto user = number_of(made_by(outer)); !user) {
          cut_.add_cost(packed_only, cost_of(2 * kUnpack + 1, each.value->layout, block));
        } else if (*user != own) {
          cut_.add_cost(packed_only, *user, MinCut::kForbidden);
        }
      }
    }
  }

  const Target& target_;
  TileRanges& ranges_;
  std::vector<Candidate> candidates_;
  llvm::DenseMap<const Value*, int> numbers_, packs_;
  llvm::DenseSet<const Op*> inner_;
  MinCut cut_;
};

}  // namespace

llvm::MapVector<Value*, Pairing> choose_pairs(const Kernel& kernel, TileRanges& ranges) {
  return Chooser(kernel, ranges).choose();
}

}  // namespace tile2cu::transforms
