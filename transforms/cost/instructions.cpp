#include "transforms/cost/instructions.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <cmath>

#include "ir/pairs.h"
#include "ir/sorting.h"
#include "ir/tensor_memory.h"
#include "transforms/cost/bank_conflicts.h"
#include "transforms/cost/conversions.h"
#include "transforms/cost/parameters.h"
#include "transforms/cost/reductions.h"
#include "transforms/layout/permutations.h"
#include "transforms/layout/slides.h"

namespace tile2cu::transforms {
namespace {

/// The instructions of one warp, and those among them that go to a slower pipe.
struct Mix {
  double all = 0, integer = 0, special = 0, doubles = 0, wavefronts = 0;

  Busy on(int warps) const {
    Busy busy;
    busy[Unit::Issue] = all * warps * kIssueCycles;
    busy[Unit::Integer] = integer * warps * kIntegerCycles;
    busy[Unit::Special] = special * warps * kSpecialCycles;
    busy[Unit::Double] = doubles * warps * kDoubleCycles;
    busy[Unit::Shared] = wavefronts * warps;
    return busy;
  }
};

Mix on_integer_pipe(double count) { return {.all = count, .integer = count}; }
Mix with_special(double count, double special = 1) { return {.all = count, .integer = count / 4, .special = special}; }

bool fuses_into_sum(const Op& multiply) {
  const auto uses = multiply.result()->uses();
  return multiply.as<Arithmetic>().rounding == Rounding::Nearest && uses.size() == 1 &&
         (uses[0].user->is(Math::Add) || uses[0].user->is(Math::Sub)) &&
         (uses[0].index == 1 || !defined_by(uses[0].user->operand(1), Math::Mul));
}

/// The lengths of CUDA's routines for `float`.
Mix floating_mix(const Op& op) {
  const Arithmetic& arithmetic = op.as<Arithmetic>();
  const bool is_rough = arithmetic.rounding == Rounding::Approximate || arithmetic.rounding == Rounding::Full;
  switch (arithmetic.math) {
    case Math::Abs:
    case Math::Negate:
      return {};
    case Math::Mul:
      return {fuses_into_sum(op) ? 0.0 : 1.0};
    case Math::Add:
    case Math::Sub:
    case Math::Fma:
      return {1};
    case Math::Div:
      // The reciprocal of a common divisor is taken once.
      return op.operand(1)->type.size() < op.result()->type.size() ? Mix{3} : with_special(is_rough ? 2 : 10);
    case Math::Exp2:
    case Math::Rsqrt:
      return with_special(is_rough || arithmetic.flush_subnormals ? 1 : 4);
    case Math::Exp:
    case Math::Sqrt:
      return with_special(is_rough ? 2 : 8);
    case Math::Floor:
    case Math::Ceil:
    case Math::Rint:
    case Math::Trunc:
      return with_special(1);
    case Math::Tan:
    case Math::Pow:
    case Math::PowI:
    case Math::Atan2:
    case Math::Lgamma:
    case Math::Tgamma:
    case Math::IeeeRemainder:
    case Math::Remainder:
      return with_special(50, 2);
    default:
      return is_library_function(arithmetic.math) ? with_special(is_rough ? 2 : 24) : on_integer_pipe(1);
  }
}

Mix integer_mix(const Op& op, Element element) {
  const double words = element.bytes() == 8 ? 2 : 1;
  switch (op.as<Arithmetic>().math) {
    case Math::Mul:
      return {words == 1 && fuses_into_sum(op) ? 0 : words * words};
    case Math::MulHi:
      return {2 * words * words};
    case Math::Add:
    case Math::Sub:
    case Math::Offset:
      // Both pipes can add.
      return {.all = words, .integer = words / 2};
    case Math::Div:
    case Math::Remainder:
    case Math::FloorDiv:
    case Math::CeilDiv:
      return constant_of(op.operand(1)) ? on_integer_pipe(2 * words) : with_special(20 * words * words, 3);
    default:
      return on_integer_pipe(words);
  }
}

Mix conversion_mix(Element from, Element to) {
  if (!from.is_floating() && !to.is_floating()) return on_integer_pipe(from.bytes() < 4 || to.bytes() < 4 ? 0.5 : 0);
  if (from.bytes() == 8 || to.bytes() == 8 || !to.is_floating()) return with_special(1);
  // Floats are narrowed in pairs.
  return on_integer_pipe(from.is_floating() && to.bytes() < from.bytes() ? 0.5 : 1);
}

/// For one register.
Mix elementwise_mix(const Op& op) {
  // Elements are packed by permutes, and unpacked by permutes or shifts.
  if (op.is(Math::Convert) && is_paired(op.operand(0)) != is_paired(op.result()))
    return on_integer_pipe(is_paired(op.result()) || op.result()->element().bytes() > 2 ? 1 : 0.25);
  if (op.is(Math::ShiftRight) && is_paired(op.result())) return on_integer_pipe(2);
  if (op.is(Math::Bitcast)) return {};
  if (op.is(Math::Convert) || op.is(Math::ConvertRounded))
    return conversion_mix(op.operand(0)->element(), op.result()->element());
  const Element element = op.operand(op.is(Math::Select) ? 1 : 0)->element();
  if (!element.is_floating() || op.is(Math::Select)) return integer_mix(op, element);
  const Mix mix = floating_mix(op);
  if (element != Scalar::F64) return mix;
  const double count = mix.special > 0 ? 16 + mix.all : mix.all;
  return {.all = count, .doubles = count};
}

Demand exchange_demand(const Work& work, int warps, double latency) {
  Demand demand{.busy = busy_of(work, warps)};
  demand.latency[Stall::Exchange] = latency;
  return demand;
}

/// The first step is charged for all.
Demand reduction_demand(const Op& op, int warps) {
  const auto& reduction = op.as<Reduction>();
  if (reduction.resumes_at) return exchange_demand({}, warps, 2 * kSharedLatency);
  const double shuffles = std::log2(reduction.layout.extent(reduction.axis, Owner::Lane));
  return exchange_demand(reduction_work(op, reduction.layout), warps, kShuffleLatency * shuffles);
}

/// Each key takes a ballot for each bit and seven shared accesses, and each lane adds up its digits for all warps.
Demand radix_demand(const Op& op, int warps) {
  const auto& ordering = op.as<Ordering>();
  const auto keys = static_cast<double>(ordering.layout.registers());
  const double counters = std::max(1 << ordering.key_bits, kWarpSize) * warps / double{kWarpSize};
  const double integer = keys * (3 * ordering.key_bits + 8) + 2 * counters, accesses = 7 * keys + counters / 2;
  Demand demand{.busy = Mix{.all = integer + accesses, .integer = integer, .wavefronts = 2 * accesses}.on(warps)};
  demand.latency[Stall::Exchange] = kSharedLatency * keys;
  demand.latency[Stall::Barrier] = 3 * kBarrierLatency;
  demand.joins = true;
  return demand;
}

/// In a long loop, about two elements of a warp's lines enter in each iteration.
Demand merge_demand(const Op& op, int warps) {
  constexpr double kRounds = 2, kForEachPlace = 8, kForEachRound = 24;
  const auto& [axis, sorted, layout] = op.as<Merging>();
  const auto offered = static_cast<double>(layout.extent(axis, Owner::Register));
  const auto held = static_cast<double>(list_layout(op).extent(axis, Owner::Register));
  const double lines = static_cast<double>(layout.registers()) / offered;
  const double shuffles = std::log2(lanes_of_line(layout, axis).extent) + 2;
  const double count = 2 * offered + kForEachPlace * held + kRounds * (offered + kForEachPlace * held + kForEachRound);
  Demand demand{.busy = on_integer_pipe(count * lines).on(warps)};
  demand.latency[Stall::Exchange] = kShuffleLatency * shuffles * kRounds * lines;
  return demand;
}

/// A bitonic network, which a selection runs once for each round.
Demand sort_demand(const Op& op, int warps) {
  const int axis = op.as<Ordering>().axis;
  const Layout& layout = op.as<Ordering>().layout;
  if (layout.rank() == 0) return {};
  if (op.as<Ordering>().key_bits) return radix_demand(op, warps);
  const int64_t places = layout.extent(axis), length = op.operand(0)->shape()[axis];
  const int64_t kept = op.result()->layout.extent(axis), keys = layout.extent(axis, Owner::Register);
  const double rounds = places < length ? selection_rounds_of(length, places, kept).rounds : 1;
  const auto stages = [](int64_t count) { return std::log2(count) * (std::log2(count) + 1) / 2; };
  double words = 0;
  for (const Element part : key_parts(op)) words += part.bytes() == 8 ? 2 : 1;
  const double held = static_cast<double>(layout.registers()) * rounds, shuffles = stages(places / keys);
  const double comparisons = held * (stages(places) + shuffles) * (2 * words - 1);
  const double reads =
      gives_positions(op) ? held * static_cast<double>(length) / static_cast<double>(places) / rounds : 0;
  const double moves = held * shuffles * words + reads;
  Demand demand{.busy =
                    Mix{.all = comparisons + moves + 4 * reads, .integer = comparisons, .wavefronts = moves}.on(warps)};
  const int64_t lines = layout.registers() / keys;
  demand.latency[Stall::Exchange] = kShuffleLatency * shuffles * rounds * static_cast<double>(lines);
  demand.joins = layout.extent(axis, Owner::Warp) > 1;
  if (demand.joins)
    demand.latency[Stall::Barrier] = 2 * kBarrierLatency * stages(layout.extent(axis, Owner::Warp)) * rounds;
  return demand;
}

Demand mma_demand(const Op& op, int warps) {
  const auto& mma = op.as<MmaAttributes>();
  const MmaAtom& atom = atom_of(op);
  const Layout& layout = op.result()->layout;
  if (layout.rank() == 0) return {};
  const int row_axis = layout.rank() - 2;
  const auto depth = static_cast<double>(op.operand(1)->shape()[row_axis]);
  const double bytes = op.operand(1)->element().bytes(), terms = static_cast<double>(layout.registers()) * depth;
  if (!atom.uses_tensor_cores()) {
    Mix mix{.all = terms / static_cast<double>(atom.k), .doubles = bytes == 8 ? terms : 0};
    for (const int operand : {0, 1}) {
      const double elements = static_cast<double>(layout.without_digits(row_axis + 1 - operand).registers()) * depth;
      const double reads = elements / static_cast<double>(mma.forms.at(operand).vector);
      mix.all += reads;
      // Lanes that share a row or a column read the same words.
      mix.wavefronts += std::max(reads, elements * bytes / 8);
    }
    return {.busy = mix.on(warps)};
  }
  const auto of_warp = [&](int axis) {
    return static_cast<double>(layout.extent(axis)) / static_cast<double>(layout.extent(axis, Owner::Warp));
  };
  const double rows = of_warp(0), columns = of_warp(1), row_tiles = rows / static_cast<double>(atom.warp_rows());
  // A warpgroup reads the second operand once for each instruction, and a warp once for all its rows.
  const int64_t sharing = instruction_shape(op)[0] / atom.warp_rows() * mma.blocks;
  const double right = atom.reads_descriptors() ? columns * row_tiles / static_cast<double>(sharing) : columns;
  const double wavefronts = ((mma.from_registers ? 0 : rows) + right) * depth * bytes / kWavefrontBytes;
  const double count =
      row_tiles * std::ceil(columns / static_cast<double>(atom.widest_n)) * depth / static_cast<double>(atom.k);
  Mix mix{.all = atom.reads_descriptors() ? 4 * count : count + wavefronts / 2, .wavefronts = wavefronts};
  if (mma.partial_columns) mix.all += terms / std::min<double>(depth, kPartialSumTerms);
  Demand demand{.busy = mix.on(warps)};
  demand.busy[Unit::Tensor] = rows * columns * depth * warps / (atom.rate * kTensorDuty);
  demand.latency[Stall::Tensor] = kMmaLatency;
  return demand;
}

Demand demand_of_each(const Mix& mix, int64_t count, int warps) {
  Demand demand;
  demand.busy.add(mix.on(warps), static_cast<double>(count));
  return demand;
}

Demand routine_demand(const Op& op, int warps) {
  const auto& routine = op.as<Routine>();
  Demand demand = op.is(OpKind::Map) ? demand_of_each({kRoutineInstructions}, routine.layout.registers(), warps)
                                     : demand_of_each({kRoutineInstructions}, 1, routine.threads / kWarpSize);
  if (routine.accesses_memory) demand.latency[Stall::Load] = kMemoryLatency;
  return demand;
}

}  // namespace

Busy busy_of(const Work& work, int warps) {
  const double lines = work.l1_sectors * kSectorBytes / kWavefrontBytes;
  Busy busy = Mix{.all = work.instructions, .wavefronts = work.shared_cycles + lines}.on(warps);
  busy[Unit::Cache] = work.l2_sectors * warps * kSectorBytes / kCacheBytesPerCycle;
  return busy;
}

int64_t own_elements(const Value& value, int warps) {
  if (value.storage == Storage::Registers) return value.layout.registers();
  return llvm::divideCeilSigned(value.type.size(), int64_t{warps} * kWarpSize);
}

Demand demand_of(const Op& op, int warps) {
  switch (op.kind) {
    case OpKind::Elementwise:
      return demand_of_each(elementwise_mix(op), own_elements(*op.result(), warps), warps);
    case OpKind::Reduce:
    case OpKind::Scan:
    case OpKind::ReduceStep:
    case OpKind::ScanStep:
      return reduction_demand(op, warps);
    case OpKind::Sum: {
      // dp4a, vabsdiff4 and integer multiply-adds all run at the integer pipe's rate.
      const double count = thread_sum_work(op, op.as<Summation>().layout).instructions;
      return demand_of_each(op.result()->element().is_integer() ? on_integer_pipe(count) : Mix{count}, 1, warps);
    }
    case OpKind::Slide: {
      const double each = sliding_operations(op);
      return demand_of_each(op.as<Sliding>().math == Math::Add ? Mix{each} : on_integer_pipe(each),
                            own_elements(*op.result(), warps), warps);
    }
    case OpKind::Sort:
      return sort_demand(op, warps);
    case OpKind::Merge:
      return merge_demand(op, warps);
    case OpKind::Permutation:
      return exchange_demand(permutation_work(*op.operand(1), op.as<Axis>().axis, op.result()->layout), warps,
                             kShuffleLatency);
    case OpKind::Mma:
      return mma_demand(op, warps);
    case OpKind::ReadShared:
    case OpKind::WriteShared:
      return exchange_demand(shared_work(op), warps, op.is(OpKind::ReadShared) ? kSharedLatency : 0);
    case OpKind::Map:
    case OpKind::PerThread:
      return routine_demand(op, warps);
    case OpKind::Gather: {
      const Mix read{.all = 1.0 + op.operand(0)->type.rank(), .wavefronts = kScatteredWavefronts};
      Demand demand = demand_of_each(read, own_elements(*op.result(), warps), warps);
      demand.latency[Stall::Exchange] = kSharedLatency;
      return demand;
    }
    case OpKind::WritePiece: {
      const auto wavefronts = static_cast<double>(buffer_of(op.operand(0)).tile_bytes()) / kWavefrontBytes / warps;
      return exchange_demand({.instructions = wavefronts, .shared_cycles = wavefronts}, warps, 0);
    }
    case OpKind::Shuffle:
      return exchange_demand(shuffle_work(op), warps, kShuffleLatency);
    case OpKind::Barrier:
    case OpKind::GridSync:
    case OpKind::ClusterSync: {
      Demand demand = demand_of_each({1}, 1, warps);
      demand.latency[Stall::Barrier] = op.is(OpKind::GridSync)      ? 2 * kMemoryLatency
                                       : op.is(OpKind::ClusterSync) ? kCacheLatency
                                       : warps > 1                  ? kBarrierLatency
                                                                    : 0;
      demand.joins = true;
      return demand;
    }
    case OpKind::Constant:
    case OpKind::Iota:
    case OpKind::Slot:
    case OpKind::TensorTile:
    case OpKind::Pack:
    case OpKind::Pin:
    case OpKind::SetSlice:
    case OpKind::Concatenate:
    case OpKind::Check:
    case OpKind::Yield:
      return {};
    default:
      return is_view(op) ? Demand{} : demand_of_each({2}, 1, warps);
  }
}

}  // namespace tile2cu::transforms
