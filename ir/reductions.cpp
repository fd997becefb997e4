#include "ir/reductions.h"

#include "ir/analysis/signs.h"
#include "ir/schedule.h"

namespace tile2cu::ir {

const Op* plain_step_of(const Op& reduction) {
  const Op* step = is_scan(reduction) ? nullptr : sole_step_of(reduction);
  if (!step || !(step->is(Math::Add) || step->is(Math::Max) || step->is(Math::Min))) return nullptr;
  const Element type = step->result()->element();
  const bool is_plain = type.is_integer() ? type.bytes() >= 4 : type == Scalar::F32 || type == Scalar::F64;
  const bool is_unordered = reduction.as<Reduction>().commutative || type.is_integer();
  return is_plain && is_unordered && step->as<Arithmetic>().has_default_modes() ? step : nullptr;
}

bool has_warp_instruction(const Op& reduction, const Digit& lanes) {
  const Element type = reduction.result()->element();
  return lanes.extent == kWarpSize && type.is_integer() && type.bytes() == 4 && plain_step_of(reduction);
}

bool transposes_totals(const Op& reduction, const Digit& lanes, int64_t totals) {
  // It takes five instructions for each total, in place of two for each halving of the lanes, and a longer chain.
  constexpr int64_t kFewestLanes = 16, kFewestTotals = 8;
  return lanes.extent >= kFewestLanes && totals >= kFewestTotals && plain_step_of(reduction) &&
         !has_warp_instruction(reduction, lanes);
}

}  // namespace tile2cu::ir
