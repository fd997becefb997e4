// Gives sums the instructions that take several narrow terms at once. A sum of widened 8- or 16-bit integers, or of
// their products, distances or squared distances, becomes a `Sum` of the narrow tiles. So does any sum of integers over
// several axes, so that each thread adds up all its terms before any leaves it.
//
//   %x: i32[32x32] = convert %a;  %y: i32[32x32] = convert %b
//   %rows = reduce axis=1 (mul %x, %y)                            ->   %all: i32[1x1] = sum term=product %a, %b
//   %all: i32[1x1] = reduce axis=0 %rows
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "ir/analysis/scalars.h"
#include "ir/builder.h"
#include "ir/reductions.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// Whether each whole number of `range` is one of `type`.
bool holds_exactly(Element type, const Range& range) {
  constexpr int64_t kLargestWholeFloat = 1 << 24;
  if (type.is_integer()) return !type.is_bool() && range.fits(type);
  return type == Scalar::F64 || (type == Scalar::F32 && range.within({-kLargestWholeFloat, kLargestWholeFloat}));
}

/// The 8- or 16-bit type that `value` has been widened from, before or after its views, or that it has.
std::optional<Element> pixel_type_of(const Value* value) {
  const Op* op = value->op();
  const Element own = value->element();
  if (op && (is_view(*op) || op->is(Math::Convert))) {
    const auto narrow = pixel_type_of(op->operand(0));
    if (narrow && holds_exactly(own, Range::of(*narrow))) return narrow;
  }
  return own.is_integer() && !own.is_bool() && own.bytes() <= 2 ? std::optional(own) : std::nullopt;
}

using NarrowTwins = llvm::DenseMap<const Value*, Value*>;

/// `value` in that type. Each view is made again beside the one that it follows.
Value* as_pixels(Value* value, Element type, NarrowTwins& twins) {
  if (value->element() == type) return value;
  if (Value* twin = twins.lookup(value)) return twin;
  Op& op = *value->op();
  Value* narrow = as_pixels(op.operand(0), type, twins);
  if (is_view(op) && !op.is(OpKind::Assume)) {
    Values operands(op.operands());
    operands[0] = narrow;
    narrow = Builder(&op).create(op.kind, operands, {value->type.with(type)}, op.attributes)->result();
  }
  if (narrow->name.empty()) narrow->name = value->name;
  return twins[value] = narrow;
}

/// A term of narrow elements, whose tiles are still wide.
struct NarrowTerm {
  Term term;
  Values tiles;
  Range range;
};

std::optional<NarrowTerm> distance_between(Value* a, Value* b) {
  const auto type = pixel_type_of(a);
  if (!type || type != pixel_type_of(b)) return std::nullopt;
  return NarrowTerm{Term::Distance, {a, b}, {0, Range::of(*type).high - Range::of(*type).low}};
}

/// `abs(a - b)` or `max(a, b) - min(a, b)`.
std::optional<NarrowTerm> match_distance(const Op& op) {
  if (const Op* difference = op.is(Math::Abs) ? defined_by(op.operand(0), Math::Sub) : nullptr) {
    auto found = distance_between(difference->operand(0), difference->operand(1));
    return found && holds_exactly(op.result()->element(), {-found->range.high, 0}) ? found : std::nullopt;
  }
  const Op* larger = op.is(Math::Sub) ? defined_by(op.operand(0), Math::Max) : nullptr;
  const Op* smaller = larger ? defined_by(op.operand(1), Math::Min) : nullptr;
  if (!smaller || !std::ranges::is_permutation(larger->operands(), smaller->operands())) return std::nullopt;
  return distance_between(larger->operand(0), larger->operand(1));
}

std::optional<NarrowTerm> match_term(Value* value);

std::optional<NarrowTerm> match_product(Value* a, Value* b) {
  if (a == b) {
    // A difference may wrap, if its square does so in the same way.
    const Op* difference = defined_by(a, Math::Sub);
    auto root = difference ? distance_between(difference->operand(0), difference->operand(1)) : std::nullopt;
    if (!root) root = match_term(a);
    if (root && root->term == Term::Distance && root->range.fits(Scalar::U8))
      return NarrowTerm{Term::SquaredDistance, root->tiles, {0, root->range.high * root->range.high}};
  }
  const auto left = pixel_type_of(a), right = pixel_type_of(b);
  if (!left || !right || std::min(left->bytes(), right->bytes()) > 1) return std::nullopt;
  const Range x = Range::of(*left), y = Range::of(*right);
  const auto [low, high] = std::minmax({x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high});
  return NarrowTerm{Term::Product, right->bytes() == 1 ? Values{a, b} : Values{b, a}, {low, high}};
}

std::optional<NarrowTerm> match_term(Value* value) {
  const Op* op = defined_by(value, OpKind::Elementwise);
  std::optional<NarrowTerm> found;
  if (op && op->is(Math::Convert)) {
    found = match_term(op->operand(0));
  } else if (op) {
    found = op->is(Math::Mul) ? match_product(op->operand(0), op->operand(1)) : match_distance(*op);
  }
  if (found && found->term != Term::Element && holds_exactly(value->element(), found->range)) return found;
  const auto type = pixel_type_of(value);
  return type ? std::optional(NarrowTerm{Term::Element, {value}, Range::of(*type)}) : std::nullopt;
}

bool is_plain_sum(const Op* op) {
  const Op* step = op && op->is(OpKind::Reduce) ? plain_step_of(*op) : nullptr;
  return step && step->is(Math::Add);
}

/// Whether a word of neighbours goes into one sum.
bool sums_words(const Summation& sum) {
  constexpr int64_t kShortestRow = 4;
  const int last = sum.axes.back();
  return sum.shape[last] >= kShortestRow && product(llvm::ArrayRef(sum.shape).drop_front(last + 1)) == 1;
}

/// Gives the reductions that it has replaced, from `last` back.
llvm::SmallVector<const Op*, 2> select_sum(Op& last, NarrowTwins& twins) {
  llvm::SmallVector<const Op*, 2> chain{&last};
  Value* terms = last.operand(0);
  for (; is_plain_sum(terms->op()) && terms->uses().size() == 1 && terms->block() == last.block();
       terms = terms->op()->operand(0))
    chain.push_back(terms->op());
  Summation sum{.shape = terms->shape()};
  for (const auto [axis, length] : llvm::enumerate(sum.shape)) {
    if (length != last.result()->shape()[axis]) sum.axes.push_back(static_cast<int>(axis));
  }
  if (sum.axes.empty()) return {};

  const Element type = last.result()->element();
  auto narrow = sums_words(sum) ? match_term(terms) : std::nullopt;
  const bool is_word = type.is_integer() && type.bytes() == 4;
  if (narrow && !is_word) {
    // The exact sum, converted once, is as good as that of any order. Negative factors could make a float's zero
    // negative.
    const int64_t count = terms->type.size() / last.result()->type.size();
    const Range total{narrow->range.low * count, narrow->range.high * count};
    if (!total.fits(Scalar::I32) || (type.is_floating() && total.low < 0)) narrow.reset();
  }
  if (!narrow && (!type.is_integer() || sum.axes.size() == 1)) return {};

  Values tiles{terms};
  if (narrow) {
    sum.term = narrow->term;
    tiles.clear();
    for (Value* tile : narrow->tiles) tiles.push_back(as_pixels(tile, *pixel_type_of(tile), twins));
  }
  Builder builder(&last);
  const Type sums = last.result()->type.with(narrow && !is_word ? Element(Scalar::I32) : type);
  Value* result = builder.convert(builder.create(OpKind::Sum, tiles, {sums}, sum)->result(), type);
  result->name = last.result()->name;
  last.result()->replace_uses_with(result);
  return chain;
}

}  // namespace

void select_sums(Kernel& kernel, const Plan& /*plan*/) {
  llvm::DenseSet<const Op*> replaced;
  NarrowTwins twins;
  const std::vector<Op*> reductions = collect(kernel.body, OpKind::Reduce);
  for (Op* op : llvm::reverse(reductions)) {
    if (!replaced.contains(op) && is_plain_sum(op)) replaced.insert_range(select_sum(*op, twins));
  }
  if (!replaced.empty()) remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
