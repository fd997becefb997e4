// The work of a reduction or a scan.
#pragma once

#include "transforms/cost/work.h"
#include "transforms/plan.h"

namespace tile2cu::transforms {

/// If its operands are in `layout`. Counts its function, its shuffles and the exchange between warps.
Work reduction_work(const Op& op, const Layout& layout);

/// Of a `Sum` whose terms have `layout`: what each thread does with its own, and what then joins the threads' sums.
Work thread_sum_work(const Op& op, const Layout& layout);
Work joint_sum_work(const Op& op, const Layout& layout);

}  // namespace tile2cu::transforms
