#include "transforms/layout/proposals.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/bit.h>
#include <llvm/Support/MathExtras.h>

#include <numeric>

#include "ir/analysis/effects.h"
#include "transforms/layout/cells.h"
#include "transforms/layout/permutations.h"
#include "transforms/layout/vectors.h"
#include "transforms/layout/windows.h"

namespace tile2cu::transforms {
namespace {

bool is_last_axis(const Type& type, int axis) { return product(llvm::ArrayRef(type.shape).drop_front(axis + 1)) == 1; }

/// A blocked layout in which about `threads` threads share each line along `axis`, in runs of up to `run` neighbours.
/// They are lanes if `takes_lanes`, and else what the other axes leave.
Layout layout_with_lines(const Type& type, int axis, int64_t threads, bool takes_lanes, int64_t run, int warps) {
  const int64_t length = type.shape[axis], vector = kVectorBytes / type.element.bytes();
  Shape shape = type.shape;
  shape[axis] = threads;
  auto order = llvm::to_vector<4>(llvm::seq<int>(type.rank()));
  llvm::sort(order, [&](int a, int b) {
    const auto place = [&](int each) { return std::tuple(shape[each] > 1, (each == axis) == takes_lanes, each); };
    return place(a) < place(b);
  });
  const bool is_last = is_last_axis(type, axis);
  const bool has_vectors = order.back() != axis && (!is_last || length < vector);
  const Layout blocked =
      blocked_layout(shape, order, has_vectors ? std::min(vector, fair_share(product(shape), warps)) : 1, warps);

  auto axes = llvm::map_to_vector(llvm::seq(type.rank()), [&](int each) { return blocked.digits(each); });
  llvm::erase_if(axes[axis], [](const Digit& digit) { return digit.owner == Owner::Register; });
  const int64_t held =
      llvm::divideCeilSigned(length, blocked.extent(axis, Owner::Lane) * blocked.extent(axis, Owner::Warp));
  run = axes[axis].empty() || run >= held ? held : std::gcd(run, held);
  axes[axis].insert(axes[axis].begin(), {Owner::Register, run, is_last ? 0 : blocked.registers()});
  axes[axis].push_back({Owner::Register, held / run, blocked.registers() + 1});
  return Layout(axes);
}

/// Layouts that keep `axis` within as few threads as leave few idle, or within a few more for the sake of memory: lanes
/// that fill whole lines if it is the last axis, and else threads that leave the last axis its vectors.
llvm::SmallVector<Layout> layouts_along(const Type& type, int axis, int64_t run, int warps) {
  constexpr int64_t kFewRegisters = 32, kLanesOfLine = 8;
  const int64_t length = type.shape[axis], all = int64_t{warps} * kWarpSize, lines = type.size() / length;
  const auto needed = static_cast<uint64_t>(llvm::divideCeilSigned(all, lines));
  const uint64_t for_memory = is_last_axis(type, axis)
                                  ? std::max<uint64_t>(needed, kLanesOfLine)
                                  : llvm::divideCeilSigned(all * kVectorBytes / type.element.bytes(), lines);
  llvm::SmallVector<Layout> layouts;
  for (const uint64_t wanted : {uint64_t{1}, llvm::bit_floor(needed), llvm::bit_ceil(needed),
                                2 * llvm::bit_ceil(needed), llvm::bit_ceil(for_memory)}) {
    const auto threads = static_cast<int64_t>(std::min(wanted, llvm::bit_ceil<uint64_t>(length)));
    for (const bool takes_lanes : {true, false}) {
      if (!takes_lanes && is_last_axis(type, axis)) continue;
      const Layout layout = layout_with_lines(type, axis, threads, takes_lanes, run, warps);
      if (layout.registers() <= std::max(kFewRegisters, 2 * type.size() / all) && !llvm::is_contained(layouts, layout))
        layouts.push_back(layout);
    }
  }
  return layouts;
}

/// For pixels that were gathered: lanes take neighbouring ones, and each thread all their channels along `axis`. Warps
/// take other rows if there are enough, so that a thread's columns share what it computes for a row.
Layout whole_pixel_layout(const Shape& shape, int axis, int warps) {
  Shape pixels = shape;
  pixels[axis] = 1;
  auto order = llvm::to_vector<4>(llvm::seq(static_cast<int>(shape.size())));
  llvm::sort(order, [&](int a, int b) { return std::pair(pixels[a] > 1, a) < std::pair(pixels[b] > 1, b); });
  int64_t& width = pixels[order.back()];
  const int64_t repeats = width % kWarpSize == 0 && product(pixels) / width % warps == 0 ? width / kWarpSize : 1;
  width /= repeats;
  const Layout blocked = blocked_layout(pixels, order, 1, warps);
  auto axes = llvm::map_to_vector(llvm::seq(blocked.rank()), [&](int each) { return blocked.digits(each); });
  axes[order.back()].push_back({Owner::Register, repeats, 0});
  axes[axis] = {{Owner::Register, shape[axis], -1}};
  return Layout(axes);
}

/// The axis of the channels that `op` gathers, or shifts out of the words that hold them.
std::optional<int> channel_axis(const Op& op, const Shape& shape) {
  constexpr int64_t kMostChannels = 4;
  int axis = op.is(OpKind::Load) && access_of(op).offsets ? contiguous_axis(op) : -1;
  const Value* word = op.is(Math::ByteOf) || op.is(Math::ShiftRight) ? op.operand(0) : nullptr;
  for (int each = 0; needs_layout(word) && word->element() == Scalar::U32 && each < std::ssize(shape); ++each) {
    if (word->shape()[each] < shape[each]) axis = each;
  }
  return axis >= 0 && shape[axis] <= kMostChannels ? std::optional(axis) : std::nullopt;
}

/// For code that accesses memory, and may do so for some elements only. Neighbours mostly go the same way, so a warp
/// takes a compact patch, one sector of words wide. Warps take patches in turn, so that they get the same work.
Layout layout_of_calls(const Shape& shape, int warps) {
  constexpr int64_t kColumns = 8, kRows = kWarpSize / kColumns;
  const auto order = llvm::to_vector(llvm::seq(static_cast<int>(shape.size())));
  const int64_t rows = product(shape) / shape.back();
  const int64_t down = std::gcd<int64_t>(rows / kRows, warps), across = warps / down;
  if (rows % kRows != 0 || shape.back() % (kColumns * across) != 0) return blocked_layout(shape, order, 1, warps);
  Shape strip = shape;
  strip.back() = kColumns;
  const Layout blocked = blocked_layout(strip, order, 1, static_cast<int>(down));
  auto axes = llvm::map_to_vector(order, [&](int axis) { return blocked.digits(axis); });
  axes.back().append({{Owner::Warp, across, down}, {Owner::Register, shape.back() / (kColumns * across), 0}});
  return Layout(axes);
}

class Proposer {
 public:
  Proposer(const LayoutGraph& graph, Assumptions& facts) : graph_(graph), facts_(facts) {}

  std::vector<Proposal> proposals;

  void visit(int index) {
    const LayoutNode& node = graph_.nodes[index];
    const Op& op = *node.op;
    if (node.fixed) return visit_fixed(index, node);
    if (const auto axis = channel_axis(op, node.shape))
      proposals.push_back({Anchor::Access, index, whole_pixel_layout(node.shape, *axis, node.warps)});
    if (is_access(op)) return visit_access(index, node);
    if (is_shifted_window(op)) return proposals.push_back({Anchor::Window, index, window_layout(op, node.warps)});
    const Type type{node.tile ? node.tile->element() : Scalar::F32, node.shape};
    if (is_opaque(op)) return proposals.push_back({Anchor::Access, index, layout_of_calls(type.shape, node.warps)});
    const bool is_only_called = op.is(OpKind::Map) && !node.tile;
    proposals.push_back({Anchor::Default, index,
                         is_only_called
                             ? blocked_layout(type.shape, llvm::to_vector(llvm::seq(type.rank())), 1, node.warps)
                             : default_layout(type, node.warps)});
    if (op.is(OpKind::Reduce) || op.is(OpKind::Scan)) {
      const auto& reduction = op.as<Reduction>();
      const bool is_unordered = op.is(OpKind::Reduce) && reduction.commutative;
      // Runs are vectors, also of the narrower type that the tile may be loaded as. Order is cheapest within one run.
      const int64_t vector = kVectorBytes / type.element.bytes();
      propose_along(index, type, reduction.axis, vector);
      propose_along(index, type, reduction.axis, is_unordered ? 2 * vector : INT64_MAX);
      // Its elements come from shorter cells, or go to such.
      if (!has_products_ && is_last_axis(type, reduction.axis) && type.shape[reduction.axis] <= kLongestCellAxis) {
        for (const Layout& layout : cell_layouts({Scalar::U8, type.shape}, node.warps, 1))
          proposals.push_back({Anchor::Axis, index, layout});
      }
      // Rows of an odd length get their vectors with some padding.
      if (Type padded = type;
          !is_unordered && type.rank() > 1 && type.shape.back() % 2 != 0 && type.shape.back() > kWarpSize) {
        padded.shape.back() = static_cast<int64_t>(
            llvm::alignTo(type.shape.back(), is_last_axis(type, reduction.axis) ? vector : kWarpSize));
        propose_along(index, padded, reduction.axis, INT64_MAX);
      }
    } else if (op.is(OpKind::Sum)) {
      const Type terms{op.operand(0)->element(), node.shape};
      for (const int64_t run : {kVectorBytes / terms.element.bytes(), INT64_MAX})
        propose_along(index, terms, op.as<Summation>().axes.back(), run);
    } else if (op.is(OpKind::Concatenate)) {
      propose_along(index, type, op.as<Axis>().axis, 1);
    } else if (const auto axis = permuted_axis(op)) {
      propose_along(index, type, *axis, 1);
    } else if (op.is(OpKind::Reshape)) {
      visit_reshape(index, node);
    } else if (op.is(OpKind::Window)) {
      const Value* whole = op.operand(0);
      for (int axis = 0; needs_layout(whole) && axis < type.rank(); ++axis) {
        const int source = graph_.node_of_tile.at(whole);
        if (whole->shape()[axis] != type.shape[axis] && graph_.nodes[source].shape == whole->shape())
          propose_along(source, whole->type, axis, 1);
      }
    }
  }

 private:
  void visit_fixed(int index, const LayoutNode& node) {
    const Anchor anchor = node.op->is(OpKind::Sort) || node.op->is(OpKind::Merge) ? Anchor::Sort
                          : node.tile                                             ? Anchor::Accumulator
                                                                                  : Anchor::Operand;
    if (node.is_anchor) proposals.push_back({anchor, index, *node.fixed});
  }

  void visit_access(int index, const LayoutNode& node) {
    proposals.push_back({Anchor::Access, index, coalesced_layout(*node.op, node.warps, facts_)});
    if (const auto layout = unpadded_layout(*node.op, node.warps, facts_))
      proposals.push_back({Anchor::Axis, index, *layout});
  }

  /// Where rows are cut into cells or made of them, each thread may hold whole cells.
  void visit_reshape(int index, const LayoutNode& node) {
    if (has_products_) return;
    const Shape& operand = node.op->operand(0)->shape();
    // Rows are mostly loaded, which even for bytes should take whole words.
    if (splits_into_cells(operand, node.shape) && !fits_vectors(node.shape)) propose_cells(index, node.shape, 4);
    if (!splits_into_cells(node.shape, operand) || fits_vectors(operand)) return;
    propose_cells(index, operand);
    // A row of factors for each channel would not pass its layout on to the image that it is stretched to.
    for (const Use& use : node.tile->uses()) {
      if (!use.user->is(OpKind::Elementwise) || !needs_layout(use.user->result())) continue;
      Shape cells = use.user->result()->shape();
      if (cells == node.shape || cells.back() % operand.back() != 0) continue;
      cells.back() /= operand.back();
      cells.push_back(operand.back());
      propose_cells(graph_.node_of_tile.at(use.user->result()), cells);
    }
  }

  void propose_cells(int index, const Shape& cells, int64_t elements = 1) {
    const LayoutNode& node = graph_.nodes[index];
    for (const Layout& layout : cell_layouts({node.tile->element(), cells}, node.warps, elements)) {
      if (const auto own = layout.reshaped(cells, node.shape)) proposals.push_back({Anchor::Axis, index, *own});
    }
  }

  void propose_along(int index, const Type& type, int axis, int64_t run) {
    if (type.shape[axis] == 1) return;
    for (const Layout& layout : layouts_along(type, axis, run, graph_.nodes[index].warps))
      proposals.push_back({Anchor::Axis, index, layout});
  }

  const LayoutGraph& graph_;
  Assumptions& facts_;
  /// The buffers of their operands are not costed, so a layout that only seems cheaper could write them badly.
  bool has_products_ = llvm::any_of(graph_.nodes, [](const LayoutNode& node) { return node.op->is(OpKind::Mma); });
};

}  // namespace

std::vector<Proposal> propose_layouts(const LayoutGraph& graph, Assumptions& facts) {
  Proposer proposer(graph, facts);
  for (const int node : llvm::seq<int>(static_cast<int>(graph.nodes.size()))) proposer.visit(node);
  // Large tiles go first, since a layout passes on to smaller ones. Then wide elements, whose vectors suit narrow ones
  // too.
  using Key = std::tuple<Anchor, int64_t, Anchor, int, double, bool, std::string>;
  std::vector<std::pair<Key, size_t>> keys;
  for (const auto [index, proposal] : llvm::enumerate(proposer.proposals)) {
    const LayoutNode& node = graph.nodes[proposal.node];
    int bytes = node.tile ? node.tile->element().bytes() : 0;
    if (is_access(*node.op)) bytes = contiguous_axis(*node.op) < 0 ? 0 : access_of(*node.op).element().bytes();
    keys.push_back({{std::min(proposal.anchor, Anchor::Access), -product(node.shape), proposal.anchor, -bytes,
                     -node.frequency, !node.tile, to_string(proposal.layout)},
                    index});
  }
  llvm::sort(keys);
  std::vector<Proposal> sorted;
  for (const auto& [key, index] : keys) sorted.push_back(std::move(proposer.proposals[index]));
  return sorted;
}

}  // namespace tile2cu::transforms
