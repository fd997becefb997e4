#include "transforms/cost/accesses.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <numeric>

#include "ir/analysis/effects.h"
#include "transforms/cost/bank_conflicts.h"
#include "transforms/cost/parameters.h"
#include "transforms/layout/vectors.h"

namespace tile2cu::transforms {
namespace {

/// Whether a load gathers at positions computed from its coordinates, so that neighbours mostly read near one another.
bool is_resampling(const Op& op) {
  const Value* offsets = access_of(op).offsets;
  if (!op.is(OpKind::Load) || !offsets) return false;
  llvm::DenseSet<const Value*> seen;
  for (llvm::SmallVector<const Value*> work{offsets}; !work.empty();) {
    const Value* value = work.pop_back_val();
    if (value->type.is_scalar() || !seen.insert(value).second) continue;
    if (!value->op() || !is_pure(*value->op())) return false;
    llvm::append_range(work, value->op()->operands());
  }
  return true;
}

LaneAddresses lane_addresses(const Layout& layout, llvm::ArrayRef<int64_t> strides) {
  LaneAddresses addresses{};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    int64_t stride = strides[axis];
    for (const Digit& digit : layout.digits(axis)) {
      for (int lane = 0; digit.owner == Owner::Lane && lane < kWarpSize; ++lane)
        addresses[lane] += lane / digit.stride % digit.extent * stride;
      stride *= digit.extent;
    }
  }
  return addresses;
}

/// Whether several warps hold the first `count` positions of an axis.
bool splits_among_warps(const Layout::Digits& digits, int64_t count) {
  for (const Digit& digit : digits) {
    if (count > 1 && digit.owner == Owner::Warp) return true;
    count /= digit.extent;
  }
  return false;
}

}  // namespace

AccessPattern::AccessPattern(const Op& op, int64_t widest, const Realignment& realignment)
    : access_(&op),
      axis_(contiguous_axis(op)),
      widest_(widest),
      bytes_(access_of(op).element().bytes()),
      realignment_(realignment),
      is_shared_(shared_array_of(op.operand(0))) {
  const Access access = access_of(op);
  const Shape& shape = op.as<AccessAttributes>().shape;
  is_guarded_ = access.is_guarded();
  strides_.resize(shape.size());
  int near_axis = -1;
  int64_t far = int64_t{1} << 24;
  for (int axis = static_cast<int>(shape.size()) - 1; axis >= 0; far *= shape[axis--] * 2) {
    for (const Dimension& dimension : access.dimensions) {
      if (dimension.axis != axis) continue;
      const auto stride = integer_of(dimension.stride);
      strides_[axis] += stride && *stride > -far && *stride < far ? std::abs(*stride) * bytes_ : far;
    }
    if (!varies_along(access.base, axis) && !varies_along(access.offsets, axis)) continue;
    is_indirect_ = true;
    strides_[axis] += far;
    near_axis = std::max(near_axis, axis);
  }
  // A gather in a branch mostly serves a tile at an edge. Positions that come from memory are often sorted.
  const bool takes_pixels = axis_ >= 0 && shape[axis_] * bytes_ < kVectorBytes;
  if (near_axis < 0 || (axis_ >= 0 && !takes_pixels) || is_shared_ || (op.parent() && op.parent()->is(OpKind::If)))
    return;
  nearness_ = is_resampling(op) ? 1 : kSortedPositions;
  near_strides_ = strides_;
  near_strides_[near_axis] = takes_pixels ? shape[axis_] * bytes_ : bytes_;
}

Work AccessPattern::work(const Layout& layout, int warps) const {
  const Work far = work_with(strides_, layout, warps);
  return nearness_ == 0 ? far : far * (1 - nearness_) + work_with(near_strides_, layout, warps) * nearness_;
}

Work AccessPattern::work_with(llvm::ArrayRef<int64_t> strides, const Layout& layout, int warps) const {
  const int64_t run = axis_ < 0 ? 1 : layout.run_length(axis_);
  const int64_t vector = std::max(std::gcd(run, widest_), realignment_.width(run));
  const bool realigns = vector > std::gcd(run, widest_);
  const bool reads = !access_->is(OpKind::Store) && !access_->is(OpKind::Atomic);
  double count = static_cast<double>(layout.registers()) / static_cast<double>(vector);
  // Of the warps that hold copies, only one writes.
  for (const Digit& digit : reads ? Layout::Digits() : layout.unused_digits(warps))
    count /= digit.owner == Owner::Warp ? static_cast<double>(digit.extent) : 1;
  LaneAddresses addresses = lane_addresses(layout, strides);
  // One more instruction makes the address, and two the guard.
  Work each{.instructions = is_guarded_ ? 4.0 : 2.0};
  // A load takes two vectors and shifts their words. A store also needs the next lane's, and has ends to see to.
  if (realigns)
    each.instructions += static_cast<double>(vector * bytes_) * (!reads ? 3 : realignment_.is_rounded ? 0.25 : 1);
  if (is_shared_) {
    // Of 32 random words, about this many share the fullest bank.
    constexpr int64_t kRandomConflicts = 4;
    const int64_t cycles = bank_cycles(addresses, vector * bytes_);
    each.shared_cycles = static_cast<double>(is_indirect_ ? std::min(cycles, kRandomConflicts * vector) : cycles);
    // An atomic reads and writes, and one on floats does so in a loop of compare-and-swap.
    if (access_->is(OpKind::Atomic))
      each.shared_cycles *= access_->operand(0)->element().pointee().is_floating() ? 4 : 2;
    return each * count;
  }
  llvm::sort(addresses);
  const auto count_distinct = [&](int64_t unit) {
    double distinct = 1;
    for (int lane = 1; lane < kWarpSize; ++lane) distinct += addresses[lane] / unit != addresses[lane - 1] / unit;
    return distinct;
  };
  const double sectors = count_distinct(kSectorBytes);
  const bool fills_sectors = count_distinct(1) * static_cast<double>(vector * bytes_) > (sectors - 1) * kSectorBytes;
  const bool is_partial = !fills_sectors && sectors > 1;
  // L1 takes a cycle for each 8 bytes of a lane, even if all lanes ask for the same, and finds about two lines in a
  // cycle. It keeps the rest of a sector for the next instruction, if that comes soon enough.
  each.l1_sectors = std::max({4.0, static_cast<double>(vector * bytes_) / 2, 2 * count_distinct(kWavefrontBytes) - 4,
                              is_partial ? 1.5 * sectors : sectors});
  // A run of three or five vectors is a thread's cells. The loads of its parts follow at once, and cost their lines.
  if (reads && vector > 1 && !llvm::isPowerOf2_64(run) && run * bytes_ < kWavefrontBytes / 2)
    each.l1_sectors = std::min(each.l1_sectors, std::max(4.0, 2 * count_distinct(kWavefrontBytes)));
  if (!reads) {
    // Each instruction's sectors go to L2 on their own, where one that is not whole has to be merged.
    each.l2_sectors = is_partial ? 2 * sectors : sectors;
    return each * count;
  }
  if (realigns) each.l1_sectors *= realignment_.is_rounded ? 1.5 : 2;
  Work all = each * count;
  const auto elements = static_cast<double>(product(access_->as<AccessAttributes>().shape));
  all.l2_sectors = elements * static_cast<double>(bytes_) / kSectorBytes / warps;
  // The warp that wants the other half of a sector may come too late.
  if (is_partial && axis_ >= 0 && splits_among_warps(layout.digits(axis_), kSectorBytes / bytes_)) all.l2_sectors *= 2;
  return all;
}

Work work_near_elements(const Shape& shape, const Layout& layout) {
  constexpr int64_t kWordBytes = 4;
  Shape strides;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    strides.push_back(kWordBytes * product(llvm::ArrayRef(shape).drop_front(axis + 1)));
  llvm::SmallDenseSet<int64_t, kWarpSize> sectors;
  for (const int64_t address : lane_addresses(layout, strides)) sectors.insert(address / kSectorBytes);
  const auto count = static_cast<double>(sectors.size());
  return {.l1_sectors = count, .l2_sectors = count};
}

Work access_work(const Op& access, int warps) {
  const Transfer& transfer = access.as<AccessAttributes>().transfer;
  const bool realigns = transfer.is_rounded || (transfer.is_cut && !transfer.is_fallback);
  const Realignment realignment{1, realigns ? transfer.vector : 1, !transfer.is_cut};
  return AccessPattern(access, realigns ? 1 : transfer.vector, realignment).work(transfer.layout, warps);
}

}  // namespace tile2cu::transforms
