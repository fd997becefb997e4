// Recovers the rows and columns that a program takes from a flattened index by `/` and `%`, or `>>` and `&`. They
// become coordinates, so that `raise-accesses` finds an ordinary box. If the index is flat, its access gets more axes.
//
//   %i: i32[4096] = iota                        %row: i32[64x1] = iota
//   %row = div %i, 64                           %column: i32[1x64] = iota
//   %column = remainder %i, 64                  %box = load shape=[64, 64] base=(%a + %row * %n + %column)
//   %x = load base=(%a + %row * %n + %column)   %x: f32[4096] = reshape %box
//
// A load that then repeats itself along an axis is made once, and broadcast.
#include <llvm/ADT/STLExtras.h>

#include <map>

#include "ir/analysis/monotonicity.h"
#include "ir/analysis/slices.h"
#include "transforms/analysis/affine.h"
#include "transforms/analysis/grid_width.h"
#include "transforms/layout/vectors.h"
#include "transforms/passes.h"
#include "transforms/tile/digits.h"

namespace tile2cu::transforms {
namespace {

/// As many as TMA has.
constexpr size_t kMostAxes = 5;

using ValueSet = llvm::DenseSet<const Value*>;

/// `finer` with length 1 where `part` stretches to `whole`; none unless its axes are pieces of those of `whole`.
std::optional<Shape> finer_part(const Shape& part, const Shape& whole, Shape finer) {
  if (part == whole) return finer;
  auto* piece = finer.begin();
  for (const auto [own, length] : llvm::zip(part, whole)) {
    int64_t covered = 1;
    for (; covered < length; ++piece) covered *= std::exchange(*piece, own == 1 ? 1 : *piece);
    if (covered != length) return std::nullopt;
  }
  return finer;
}

int innermost_axis(const Shape& shape) {
  int axis = static_cast<int>(shape.size()) - 1;
  while (axis > 0 && shape[axis] == 1) --axis;
  return axis;
}

/// Computes tiles of positions anew, in a shape with more axes.
class Refiner {
 public:
  Refiner(Op& before, const ValueSet& positions, Assumptions& facts)
      : builder_(&before), positions_(positions), facts_(facts) {}

  /// Those that divisions have asked for.
  llvm::SmallVector<AxisCut> cuts;

  /// An operand that stretches to `whole`, as one that stretches to `finer`.
  Value* operand(Value* value, const Shape& whole, const Shape& finer) {
    if (!value || value->type.is_scalar()) return value;
    const auto shape = finer_part(value->shape(), whole, finer);
    if (!shape) return nullptr;
    Value*& known = known_[{value, *shape}];
    if (!known) known = reshaped(value, *shape);
    return known;
  }

 private:
  Value* reshaped(Value* tile, const Shape& shape) {
    Value* made = positions_.contains(tile) ? recompute(*tile->op(), shape) : nullptr;
    if (!made) return builder_.reshape(tile, shape);
    if (Value* core = without_broadcast(made); core->name.empty() && !constant_of(core)) core->name = tile->name;
    return builder_.broadcast(made, shape);
  }

  Value* recompute(const Op& op, const Shape& shape) {
    if (op.is(OpKind::Reshape)) return operand(op.operand(0), op.operand(0)->shape(), shape);
    if (!op.is(OpKind::Elementwise) && !op.is(OpKind::Broadcast) && !op.is(OpKind::Assume)) return nullptr;
    Values operands;
    for (Value* part : op.operands()) operands.push_back(without_broadcast(operand(part, op.result()->shape(), shape)));
    if (llvm::is_contained(operands, nullptr)) return nullptr;
    if (op.is(OpKind::Broadcast)) return operands[0];
    builder_.location = op.location;
    if (op.is(OpKind::Assume)) return builder_.assume(operands[0], op.as<Promise>());
    const auto& arithmetic = op.as<Arithmetic>();
    if (op.is(Math::Less) || op.is(Math::GreaterEqual)) compare_rows(operands[0], operands[1]);
    if (op.is(Math::Greater) || op.is(Math::LessEqual)) compare_rows(operands[1], operands[0]);
    if (!takes_digits(op, facts_) || operands[0]->type.is_scalar())
      return builder_.elementwise(arithmetic, operands, op.result()->element());
    const Digits digits = take_digits(arithmetic.math, operands[0], operands[1], builder_, facts_);
    if (digits.cut) cuts.push_back(*digits.cut);
    return digits.value ? digits.value : builder_.math(arithmetic, operands);
  }

  /// `index < rows * 64` is `index / 64 < rows`.
  void compare_rows(Value*& index, Value*& limit) {
    if (!limit->type.is_scalar() || !limit->element().is_integer() || limit->element().bits() < 32) return;
    for (int axis = 1; axis < index->type.rank(); ++axis) {
      const int64_t length = product(llvm::ArrayRef(index->shape()).drop_front(axis));
      if (length == 1 || length == index->type.size() || facts_.residue(limit, length) != 0) continue;
      Value* divisor = builder_.integer(limit->element(), length);
      const Digits rows = take_digits(Math::FloorDiv, index, divisor, builder_, facts_);
      if (!rows.is_linear) continue;
      index = rows.value;
      limit = builder_.math(Math::Div, {limit, divisor});
      return;
    }
  }

  Builder builder_;
  const ValueSet& positions_;
  Assumptions& facts_;
  std::map<std::pair<const Value*, Shape>, Value*> known_;
};

/// An access in a finer shape.
struct Box {
  Shape shape;
  Value *base = nullptr, *mask = nullptr;
  /// Unless null, the box stands for the access only where this scalar holds.
  Value* condition = nullptr;
};

class Delinearizer {
 public:
  Delinearizer(Kernel& kernel, const Plan& plan, ValueSet coordinate_functions, llvm::ArrayRef<Op*> divisions)
      : facts_(kernel, plan),
        has_mma_(!collect(kernel.body, OpKind::Mma).empty()),
        positions_(std::move(coordinate_functions)) {
    for (const Op* division : divisions) divided_.insert(division->result());
  }

  void visit(Op& op) {
    const auto is_divided = [&](const Value* value) { return divided_.contains(value); };
    if (op.is(OpKind::Elementwise) || is_view(op)) {
      if (!op.result()->element().is_floating() && llvm::any_of(op.operands(), is_divided)) add_divided(op.result());
    } else if (op.is(OpKind::Load) || op.is(OpKind::Store)) {
      const Access access = access_of(op);
      if (!access.dimensions.empty() || access.offsets || (!is_divided(access.base) && !is_divided(access.mask)))
        return;
      if (const auto box = find_box(op)) replace(op, *box);
    }
  }

  /// The accesses that boxes have taken the place of.
  std::vector<Op*> replaced;

 private:
  void add_divided(const Value* value) {
    divided_.insert(value);
    positions_.insert(value);
  }

  /// Threads pass between a flat tile and its box in their registers only if the pieces are powers of two. And shorter
  /// rows than a vector gain nothing.
  static bool is_useful(const AxisCut& cut, const Op& op, const Shape& shape) {
    const auto is_reshape = [](const Use& use) { return use.user->is(OpKind::Reshape); };
    const bool is_reshaped_anyway = op.is(OpKind::Load) ? llvm::all_of(op.result()->uses(), is_reshape)
                                                        : defined_by(access_of(op).data, OpKind::Reshape) != nullptr;
    return (llvm::isPowerOf2_64(cut.length) || is_reshaped_anyway) &&
           (cut.axis != innermost_axis(shape) || cut.length * access_of(op).element().bytes() >= kVectorBytes);
  }

  std::optional<Box> find_box(Op& op) {
    const Shape& whole = op.as<AccessAttributes>().shape;
    const Access access = access_of(op);
    for (Box box{whole};;) {
      Refiner refiner(op, positions_, facts_);
      box.base = without_broadcast(refiner.operand(access.base, whole, box.shape));
      box.mask = without_broadcast(refiner.operand(access.mask, whole, box.shape));
      for (AxisCut& cut : refiner.cuts) {
        if (!is_useful(cut, op, box.shape)) cut.length &= -cut.length;
      }
      const auto* cut = llvm::find_if(
          refiner.cuts, [&](const AxisCut& one) { return one.length > 1 && is_useful(one, op, box.shape); });
      if (cut != refiner.cuts.end() && box.shape.size() < kMostAxes) {
        box.shape[cut->axis] /= cut->length;
        box.shape.insert(box.shape.begin() + cut->axis + 1, cut->length);
        continue;
      }
      Builder builder(&op);
      // A branch would keep the positions of an operand from being loaded ahead.
      if (!has_mma_ || varies_along(box.base, innermost_axis(box.shape)))
        box.mask = lift_flat_bounds(box.mask, box, builder);
      return box.shape == whole || gains(box, whole, builder) ? std::optional(box) : std::nullopt;
    }
  }

  /// Whether new rows allow vectors or fewer loads, or other new axes a copy by TMA.
  bool gains(const Box& box, const Shape& whole, Builder& builder) {
    AffineAnalysis analysis(builder, facts_);
    Affine address;
    Value* base = box.base;
    for (; !base->type.is_scalar() && defined_by(base, Math::Offset); base = base->op()->operand(0))
      address = analysis.add(address, analysis.decompose(base->op()->operand(1), true));
    if (!base->type.is_scalar()) address.rest.push_back(base);

    const int inner = innermost_axis(box.shape);
    if (box.shape[inner] == whole[innermost_axis(whole)]) return has_mma_ && address.rest.empty() && !box.condition;
    if (!varies_along(box.base, inner)) return !varies_along(box.mask, inner);
    // The buffer of an MMA's operand is filled directly only in the order of the tile.
    return llvm::any_of(address.axes, [&](const auto& entry) {
      const auto& [axis, term] = entry;
      return term.stride.terms.empty() && term.stride.constant == 1 && (axis == inner || !has_mma_) &&
             llvm::none_of(address.rest, [&](const Value* tile) { return varies_along(tile, entry.first); });
    });
  }

  /// `index < n` may end within a row, and is no bound of a box. It moves from the mask to the box's condition, which
  /// all tiles but the last meet.
  Value* lift_flat_bounds(Value* mask, Box& box, Builder& builder) {
    const int axis = innermost_axis(box.shape);
    const Op* op = defined_by(mask, OpKind::Elementwise);
    if (!op || !varies_along(mask, axis) || mask->type.size() == box.shape[axis]) return mask;
    if (op->is(Math::And)) {
      Value *a = lift_flat_bounds(op->operand(0), box, builder), *b = lift_flat_bounds(op->operand(1), box, builder);
      return a && b ? builder.math(Math::And, {a, b}) : a ? a : b;
    }
    if (!(op->is(Math::Less) || op->is(Math::LessEqual)) || !op->operand(1)->type.is_scalar()) return mask;
    Value* last = extreme_element(op->operand(0), true, builder, facts_);
    if (!last) return mask;
    Value* holds = builder.math(op->as<Arithmetic>(), {last, op->operand(1)});
    box.condition = box.condition ? builder.math(Math::And, {box.condition, holds}) : holds;
    return nullptr;
  }

  /// Gives what a load gives, in the shape of `op`.
  Value* access_box(const Op& op, const Box& box, Builder& builder) {
    AccessAttributes attributes = op.as<AccessAttributes>();
    const Shape whole = std::exchange(attributes.shape, box.shape);
    Access access{.base = box.base, .mask = box.mask, .data = without_broadcast(access_of(op).data)};
    if (access.data && !access.data->type.is_scalar())
      access.data = builder.reshape(access.data, *finer_part(access.data->shape(), whole, box.shape));
    for (const auto [axis, length] : llvm::enumerate(attributes.shape)) {
      const auto varies = [axis = static_cast<int>(axis)](const Value* value) { return varies_along(value, axis); };
      if (op.is(OpKind::Load) && llvm::none_of(Values{access.base, access.mask, access.data}, varies)) length = 1;
    }
    const Op* twin = builder.access(op.kind, access, attributes);
    if (op.is(OpKind::Store)) return nullptr;
    twin->result()->name = op.result()->name;
    Value* stretched = builder.broadcast(twin->result(), box.shape);
    Value* tile = builder.reshape(stretched, whole);
    // Loaded positions that repeat along a row leave the rows of a gather whole.
    if (stretched != twin->result() && !tile->element().is_floating())
      llvm::for_each(Values{stretched, tile}, [&](Value* part) { add_divided(part); });
    return tile;
  }

  void replace(Op& op, const Box& box) {
    Builder builder(&op);
    if (!box.condition) {
      if (Value* tile = access_box(op, box, builder)) op.result()->replace_uses_with(tile);
      return replaced.push_back(&op);
    }
    Op* branch = builder.branch(box.condition);
    builder = Builder(branch->region(0), op.location);
    Value* tile = access_box(op, box, builder);
    builder.yield(tile ? Values{tile} : Values{});
    if (tile) op.result()->replace_uses_with(&branch->add_result(tile->type)->describe_as(*op.result()));
    op.move_before(Builder(branch->region(1), op.location).yield(op.results()));
  }

  Assumptions facts_;
  bool has_mma_;
  /// The tiles that are worth computing anew, and those among them that stem from a division.
  ValueSet positions_, divided_;
};

}  // namespace

void delinearize(Kernel& kernel, const Plan& plan) {
  ValueSet functions = coordinate_functions(kernel.body);
  std::vector<Op*> divisions = collect(kernel.body, OpKind::Elementwise);
  ScalarAnalysis known;
  llvm::erase_if(divisions,
                 [&](const Op* op) { return !functions.contains(op->result()) || !takes_digits(*op, known); });
  if (divisions.empty()) return;
  Values dividends;
  for (const Op* op : divisions) {
    if (op->is(Math::Div) || op->is(Math::Remainder)) dividends.push_back(op->operand(0));
  }
  keep_from_wrapping(kernel, plan, dividends);

  Delinearizer delinearizer(kernel, plan, std::move(functions), divisions);
  walk(kernel.body, [&](Op& op) { delinearizer.visit(op); });
  for (Op* op : delinearizer.replaced) op->erase();

  // Masks and arithmetic gain from plain coordinates too.
  Assumptions facts(kernel, plan);
  for (Op* op : divisions) {
    Builder builder(op);
    Value* digits = take_digits(op->as<Arithmetic>().math, op->operand(0), op->operand(1), builder, facts).value;
    if (!digits) continue;
    if (Value* core = without_broadcast(digits); core->name.empty() && !constant_of(core))
      core->name = op->result()->name;
    op->result()->replace_uses_with(builder.broadcast(digits, op->result()->shape()));
  }
  simplify(kernel, plan);
}

}  // namespace tile2cu::transforms
