#include "transforms/memory/matrix_operands.h"

#include <llvm/ADT/STLExtras.h>

#include <numeric>

#include "ir/tensor_memory.h"
#include "transforms/analysis/views.h"
#include "transforms/cost/bank_conflicts.h"
#include "transforms/layout/vectors.h"
#include "transforms/memory/buffers.h"

namespace tile2cu::transforms {
namespace {

/// ldmatrix and descriptors take rows in groups of this many.
constexpr int64_t kGroupRows = 8;

/// An operand as a matrix of its own, whose columns run along those of the buffer.
class StoredOperand {
 public:
  struct Place {
    int64_t row, column;
    bool operator==(const Place&) const = default;
  };

  StoredOperand(const Value* operand, int along, const Value* bottom, const Buffer& buffer)
      : operand_(operand), along_(along), bottom_(bottom), buffer_(buffer) {}

  Place at(int64_t row, int64_t column) const {
    const Shape source = coordinates_in(bottom_, operand_, along_ == 1 ? Shape{row, column} : Shape{column, row});
    Place place{0, source[buffer_.column_axis()]};
    for (const int axis : llvm::drop_end(buffer_.order))
      place.row = place.row * buffer_.type.shape[axis] + source[axis];
    return place;
  }

  /// Whether `holds` for the start of each piece of each row.
  bool all_pieces(int64_t piece, llvm::function_ref<bool(int64_t, int64_t)> holds) const {
    for (int64_t row = 0; row < operand_->shape()[1 - along_]; ++row) {
      for (int64_t column = 0; column < operand_->shape()[along_]; column += piece) {
        if (!holds(row, column)) return false;
      }
    }
    return true;
  }

  bool has_whole_pieces(int64_t piece, int64_t alignment) const {
    return all_pieces(piece, [&](int64_t row, int64_t column) {
      const Place start = at(row, column);
      return start.column % alignment == 0 && at(row, column + 1) == Place{start.row, start.column + 1} &&
             at(row, column + piece - 1) == Place{start.row, start.column + piece - 1};
    });
  }

  /// A descriptor covers `rows` rows in groups of 8 adjacent ones. Gives the distance between groups, if it is even.
  std::optional<int64_t> group_distance(int64_t rows, int64_t piece) const {
    const int64_t distance = rows > kGroupRows ? at(kGroupRows, 0).row - at(0, 0).row : kGroupRows;
    const bool is_even =
        distance > 0 && all_pieces(piece, [&](int64_t row, int64_t column) {
          const Place first = at(row - row % rows, column);
          return at(row, column) ==
                 Place{first.row + row % rows / kGroupRows * distance + row % kGroupRows, first.column};
        });
    return is_even ? std::optional(distance) : std::nullopt;
  }

  /// Whether each group starts at one of the buffer's own. Only an H100 has shown that it need not.
  bool has_whole_groups(int64_t piece) const {
    int64_t pitch = 1;
    for (const int axis : llvm::reverse(llvm::drop_end(buffer_.order))) {
      for (const Value* offset : offsets_along(bottom_, axis, operand_)) {
        if (std::gcd(ScalarAnalysis().divisor(offset), kGroupRows) * pitch % kGroupRows != 0) return false;
      }
      pitch *= buffer_.type.shape[axis];
    }
    return all_pieces(piece,
                      [&](int64_t row, int64_t column) { return (at(row, column).row - row) % kGroupRows == 0; });
  }

 private:
  const Value* operand_;
  int along_;
  const Value* bottom_;
  const Buffer& buffer_;
};

std::optional<OperandPlan> plan_along(const Op& op, unsigned index, const Value* bottom, int column_axis,
                                      bool k_major) {
  const auto& product = op.as<MmaAttributes>();
  const Value* operand = op.operand(index);
  const MmaAtom& atom = *product.atom;
  const bool by_descriptor = atom.reads_descriptors();
  // What one instruction covers across k.
  const int64_t span = instruction_shape(op)[index];
  const int64_t piece = k_major ? atom.k : by_descriptor ? span : kGroupRows;
  if (!k_major && (!atom.can_transpose || (index == 0 && operand->shape()[0] % atom.warp_rows() != 0)))
    return std::nullopt;

  OperandPlan plan{buffer_for(*bottom, column_axis), {k_major}};
  const StoredOperand stored(operand, static_cast<int>(k_major ? 1 - index : index), bottom, plan.buffer);
  int64_t shift = ScalarAnalysis::kLargestDivisor;
  for (const Value* offset : offsets_along(bottom, column_axis, operand))
    shift = std::min(shift, ScalarAnalysis().divisor(offset));
  // A transposing descriptor must start at a whole slab.
  const bool needs_slabs = by_descriptor && !k_major;
  const int64_t columns = bottom->shape()[column_axis];
  plan.buffer.swizzle =
      widest_swizzle(needs_slabs ? std::gcd(columns, std::gcd(span, shift)) : columns, operand->element());
  const int64_t alignment = needs_slabs ? plan.buffer.slab_columns() : piece;
  if (!plan.buffer.swizzle || shift % alignment != 0 || !stored.has_whole_pieces(piece, alignment)) return std::nullopt;
  if (!by_descriptor) return plan;

  const auto distance = stored.group_distance(k_major ? span : atom.k, piece);
  bool is_described = distance && (k_major || distance == kGroupRows);
  if (is_described && atom.sums_in_tensor_memory()) is_described = stored.has_whole_groups(piece);
  // Threads load a first operand that no descriptor can follow.
  if (!is_described && (index == 1 || (atom.sums_in_tensor_memory() && (product.column_warps > 1 || is_scaled(op)))))
    return std::nullopt;
  plan.form.group_rows = is_described ? *distance : 0;
  return plan;
}

/// For threads that multiply on their own. `source` has that many members for each element of the operand.
OperandPlan plan_for_threads(const Op& product, unsigned index, const AxisSource& source, int column_axis,
                             int64_t members = 1) {
  constexpr int64_t kMostHeld = 64;
  const Value* operand = product.operand(index);
  const int last = operand->type.rank() - 1, k_axis = last - static_cast<int>(index);
  const int across = index == 0 ? last - 1 : last;
  const Layout needed = product.result()->layout.without_digits(k_axis);
  const int64_t widest = kVectorBytes / operand->element().bytes() / members;
  OperandPlan plan{buffer_for(*source.tile, column_axis), {source.axes[k_axis] == column_axis}};
  if (!plan.form.k_major) {
    if (source.axes[across] == column_axis && needed.registers() <= kMostHeld)
      plan.form.vector = std::gcd(std::gcd(needed.run_length(across), operand->shape()[across]), widest);
    return plan;
  }
  const int64_t depth = operand->shape()[k_axis], vector = std::gcd(depth, widest);
  // Lanes that read one column of different rows would meet in one bank.
  if (needed.extent(across, Owner::Lane) > 1) plan.buffer.swizzle = widest_swizzle(depth * members, operand->element());
  if (needed.registers() * vector <= kMostHeld * atom_of(product).k) plan.form.vector = vector;
  return plan;
}

/// For lanes that load their parts of a fragment: of the buffers in which they meet least, the plainest.
OperandPlan plan_for_fragments(const Kernel& kernel, const Op& product, unsigned index, const AxisSource& source,
                               int column_axis) {
  const Value* operand = product.operand(index);
  const Layout& fragment = atom_of(product).operand_fragments.at(index);
  const int along = source.axes[0] == column_axis ? 0 : 1, bytes = operand->element().bytes();
  // The buffer's columns may be an axis of length 1, which the operand lacks.
  OperandPlan plan{buffer_for(*source.tile, source.axes[along]), {along != static_cast<int>(index)}};

  const int widest = widest_swizzle(operand->shape()[along], operand->element());
  llvm::SmallVector<std::pair<int, int64_t>> choices{{0, 0}, {widest, 0}, {widest > 64 ? 64 : 0, 0}};
  // TMA cannot pad, and the narrowest swizzle slows any copy.
  if (!kernel.target().has_tma()) choices.append({{0, kVectorBytes / bytes}, {0, 2 * kVectorBytes / bytes}});
  choices.emplace_back(widest ? 32 : 0, 0);
  int64_t fewest = INT64_MAX;
  Buffer buffer = plan.buffer;
  for (const auto& choice : choices) {
    std::tie(buffer.swizzle, buffer.padding) = choice;
    LaneAddresses addresses;
    for (int lane = 0; lane < kWarpSize; ++lane)
      addresses.at(lane) = buffer.byte_offset(coordinates_in(source.tile, operand, fragment.coordinates(lane, 0)));
    const int64_t cycles = bank_cycles(addresses, bytes);
    if (cycles < fewest) plan.buffer = buffer;
    fewest = std::min(fewest, cycles);
  }
  return plan;
}

/// The window that the operand is, apart from its layout and the order of its axes; else null.
const Op* window_under(Value* operand) {
  const Value* tile = trace_axes(operand).tile;
  const Op* relayout = defined_by(tile, OpKind::ConvertLayout);
  return defined_by(relayout ? relayout->operand(0) : tile, OpKind::Window);
}

}  // namespace

Value* interleaved_source(const Op& product, unsigned index) {
  const Op* window =
      is_on_tensor_cores(product) || atom_of(product).k > 1 ? nullptr : window_under(product.operand(index));
  const Op* load = window ? defined_by(window->operand(0), OpKind::Load) : nullptr;
  if (!load) return nullptr;
  const int last = load->result()->type.rank() - 1;
  const int64_t members = window->as<Steps>().steps[last];
  Shape whole = window->result()->shape();
  whole[last] *= members;
  const auto member = integer_of(window->operands().back());
  const bool is_member = members > 1 && kVectorBytes % (members * load->result()->element().bytes()) == 0 &&
                         member >= 0 && member < members && whole == load->result()->shape() && whole[last] > members &&
                         contiguous_axis(*load) == last &&
                         llvm::all_of(window->operands().drop_front().drop_back(), is_zero);
  return is_member ? load->result() : nullptr;
}

OperandPlan plan_for_member(const Op& product, unsigned index) {
  const Op& window = *window_under(product.operand(index));
  AxisSource source = trace_axes(product.operand(index));
  source.tile = window.operand(0);
  const int64_t members = window.as<Steps>().steps.back();
  OperandPlan plan = plan_for_threads(product, index, source, source.tile->type.rank() - 1, members);
  if (plan.form.vector > 1) {
    plan.form.members = members;
    plan.form.member = *integer_of(window.operands().back());
  }
  return plan;
}

std::optional<OperandPlan> plan_operand(const Op& product, unsigned index, const Value* bottom, int column_axis) {
  const auto plan = plan_along(product, index, bottom, column_axis, true);
  return plan ? plan : plan_along(product, index, bottom, column_axis, false);
}

OperandPlan plan_for_loads(const Kernel& kernel, const Op& product, unsigned index, int column_axis) {
  const AxisSource source = trace_axes(product.operand(index));
  return is_on_tensor_cores(product) ? plan_for_fragments(kernel, product, index, source, column_axis)
                                     : plan_for_threads(product, index, source, column_axis);
}

}  // namespace tile2cu::transforms
