#include "transforms/cost/traffic.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <bit>

#include "ir/analysis/effects.h"
#include "ir/builder.h"
#include "ir/roles.h"
#include "transforms/cost/accesses.h"
#include "transforms/cost/instructions.h"
#include "transforms/cost/parameters.h"

namespace tile2cu::transforms {
namespace {

constexpr int kGridAxes = 3;

/// How far the tiles of neighbouring blocks lie apart, as far as constant factors of the origin tell.
int64_t pitch_of(const Value* origin) {
  int64_t pitch = 1;
  while (const Op* op = origin ? origin->op() : nullptr) {
    const auto number = op->operands().size() == 2 ? integer_of(op->operand(1)) : std::nullopt;
    const bool is_shift = number && (op->is(Math::Add) || op->is(Math::Sub));
    if (number && op->is(Math::Mul)) {
      if (llvm::MulOverflow(pitch, *number, pitch)) return 0;
    } else if (!is_shift && !op->is(Math::Convert) && !op->is(OpKind::Assume)) {
      break;
    }
    origin = op->operand(0);
  }
  return pitch;
}

/// The part of a tile that is not the margin of a halo, which the neighbours load too.
double own_share(const Access& access, const Shape& shape) {
  double share = 1;
  for (const Dimension& dimension : access.dimensions) {
    if (dimension.axis < 0) continue;
    const double part = static_cast<double>(pitch_of(dimension.origin)) / static_cast<double>(shape[dimension.axis]);
    // A smaller pitch lacks a factor that is no constant.
    if (part > 0.5 && part < 1) share *= part;
  }
  return share;
}

/// Of one warp. The addresses and guards of global accesses take more than those of shared arrays.
Work work_by_threads(const Op& op, const Access& access, int warps) {
  if (op.as<AccessAttributes>().shape.empty()) return {.instructions = 2, .l1_sectors = 4, .l2_sectors = 1.0 / warps};
  Work work = access_work(op, warps);
  if (access.is_guarded()) work.instructions *= 2;
  work.instructions += 2 * static_cast<double>(access.dimensions.size());
  return work;
}

}  // namespace

Traffic::Traffic(const Kernel& kernel) {
  walk(kernel.body, [&](Op& op) { trace(op); });
}

void Traffic::trace(Op& op) {
  multiplies_ |= op.is(OpKind::Mma);
  Origin origin;
  for (const Value* operand : op.operands()) origin.add(origins_.lookup(operand));
  if (is_access(op)) {
    origin = address_of(access_of(op));
    if (writes_global(op)) {
      most_stored_ = std::max(most_stored_, std::popcount(origin.coordinates));
    } else {
      loaded_[role_of(op)] |= origin.coordinates;
    }
  }
  origin.is_data |= is_access(op) || op.is(OpKind::ReadShared) || is_opaque(op);
  const bool cuts_digit = op.is(Math::Div) || op.is(Math::FloorDiv) || op.is(Math::Remainder) || op.is(Math::And) ||
                          op.is(Math::ShiftRight);
  if (op.is(OpKind::BlockId)) origin.coordinates = uint64_t{1} << op.as<Axis>().axis;
  if (op.is(OpKind::PersistentBlockId) || (cuts_digit && origin.coordinates && op.result()->type.is_scalar()))
    origin.coordinates = uint64_t{1} << (kGridAxes + digits_++ % (64 - kGridAxes));

  for (const Value* result : op.results()) origins_[result] = origin;
  if (op.is(OpKind::For)) origins_[op.region().argument(0)] = Origin(origins_.lookup(op.operand(0)));
  for (unsigned i = 0; is_loop(op) && i < op.result_count(); ++i)
    origins_[carried(op, i).argument] = Origin(origins_.lookup(carried(op, i).initial_value()));
  if (op.is(OpKind::Yield) && op.parent()) {
    for (const auto [result, value] : llvm::zip(op.parent()->results(), op.operands()))
      origins_[result].add(Origin(origins_.lookup(value)));
  }
}

Traffic::Origin Traffic::address_of(const Access& access) const {
  Origin origin = origins_.lookup(access.base);
  origin.add(origins_.lookup(access.offsets));
  for (const Dimension& dimension : access.dimensions) origin.add(origins_.lookup(dimension.origin));
  return origin;
}

bool Traffic::is_common(const Op& load) const {
  const Origin address = address_of(access_of(load));
  // A table, as of pages, can send each block elsewhere.
  if (address.is_data) return false;
  const int own = std::popcount(address.coordinates);
  // Where blocks split the sum of a product, the coordinate of the split is not among those of the result.
  return own < std::max(most_stored_, multiplies_ ? std::popcount(loaded_.lookup(role_of(load))) : 0);
}

Demand Traffic::of(const Op& op, int warps) const {
  const auto& attributes = op.as<AccessAttributes>();
  const Transfer& transfer = attributes.transfer;
  const Access access = access_of(op);
  const auto bytes = static_cast<double>(access.piece ? buffer_of(access.shared).tile_bytes()
                                                      : product(attributes.shape) * access.element().bytes());
  const bool writes = writes_global(op), is_atomic = op.is(OpKind::Atomic);
  const Value* positions = access.offsets ? access.offsets : access.base;
  const bool is_random = transfer.axis < 0 && !positions->type.is_scalar() && depends_on_data(positions);
  Demand demand;
  Busy& busy = demand.busy;
  if (transfer.map || access.piece) {
    busy[Unit::Issue] = kTmaInstructions * warps * kIssueCycles;
    busy[Unit::Shared] = bytes / kWavefrontBytes / 2;
    busy[Unit::Cache] = bytes / kCacheBytesPerCycle;
  } else {
    const Work work = work_by_threads(op, access, warps);
    busy = busy_of(work, warps);
    busy[Unit::Integer] = work.instructions / 3 * warps * kIntegerCycles;
    if (is_random && !writes)
      busy[Unit::Cache] = work.l1_sectors * kGatherMisses * warps * kSectorBytes / kCacheBytesPerCycle;
  }
  if (shared_array_of(access.base)) {
    // With a copy for each lane, no two meet in a bank.
    if (transfer.lane_copies >= kWarpSize) busy[Unit::Shared] = bytes / kWavefrontBytes;
    busy[Unit::Cache] = 0;
    demand.latency[Stall::Exchange] = kSharedLatency;
    return demand;
  }
  // Every block reads the same few elements, which stay in L1.
  if (op.is(OpKind::Load) && !address_of(access).coordinates && !is_random && !enclosing_loop(op)) {
    busy[Unit::Cache] = 0;
    demand.latency[Stall::Load] = kSharedLatency;
    return demand;
  }
  if (is_atomic) busy[Unit::Cache] *= kAtomicCost;
  const bool is_cached = is_atomic || is_random || (!writes && is_common(op));
  if (!is_cached) busy[Unit::Memory] = bytes * own_share(access, attributes.shape) / kMemoryBytesPerCycle;
  demand.latency[Stall::Load] = is_cached ? kCacheLatency : kMemoryLatency;
  return demand;
}

}  // namespace tile2cu::transforms
