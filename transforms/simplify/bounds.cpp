// Drops the bounds of an access that it can never meet.
//
//   %row = bit_and %i, 7
//   load shape=[8] (origin=%row first=0 end=16)        load shape=[8] (origin=%row)
#include "ir/analysis/scalars.h"
#include "ir/builder.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {

void drop_bounds(Kernel& kernel, const Plan& /*plan*/) {
  ScalarAnalysis facts;
  walk(kernel.body, [&](Op& op) {
    // The mask of a TMA load says whether it is for both blocks of a pair.
    if (!is_access(op) || op.is(OpKind::TmaLoad)) return;
    Access access = access_of(op);
    for (Dimension& dimension : access.dimensions) {
      const int64_t length = dimension.axis < 0 ? 1 : op.as<AccessAttributes>().shape[dimension.axis];
      const Range origin = facts.range(dimension.origin);
      if (dimension.first && origin.low >= facts.range(dimension.first).high) dimension.first = nullptr;
      if (dimension.end && origin.high + length <= facts.range(dimension.end).low) dimension.end = nullptr;
      if (integer_of(dimension.origin) == 0) dimension.origin = nullptr;
    }
    if (integer_of(access.mask) == 1) access.mask = nullptr;
    if (op.is(OpKind::Load) && !access.is_guarded()) access.data = nullptr;
    set_access(op, access);
  });
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
