// The layouts that are worth trying: each suits one operation.
#pragma once

#include "transforms/analysis/assumptions.h"
#include "transforms/layout/graph.h"

namespace tile2cu::transforms {

/// In the order in which their layouts are first given out, among tiles of one size from `Access` on.
enum class Anchor : uint8_t { Accumulator, Operand, Window, Sort, Access, Default, Axis };

struct Proposal {
  Anchor anchor;
  int node;
  Layout layout;
};

/// At least one for each node. The order depends on what the anchors are, and not on where they stand.
std::vector<Proposal> propose_layouts(const LayoutGraph& graph, Assumptions& facts);

}  // namespace tile2cu::transforms
