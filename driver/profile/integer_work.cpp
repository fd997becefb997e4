#include "driver/profile/integer_work.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <utility>

#include "ir/access.h"
#include "ir/analysis/effects.h"
#include "ir/analysis/slices.h"

namespace tile2cu::transforms {
namespace {

constexpr int kNarrowestBits = 8, kWidestBits = 32;

ir::Values given_values(const ir::Block& body) {
  ir::Values values;
  ir::walk(body, [&](const ir::Op& op) {
    if (ir::is_access(op)) {
      values.push_back(ir::access_of(op).data);
    } else if (op.regions().empty() && !op.is(ir::OpKind::Yield) && ir::has_effect(op)) {
      llvm::append_range(values, op.operands());
    }
  });
  return values;
}

bool comes_from_memory(const ir::Value* value) { return value->op() && ir::is_access(*value->op()); }

}  // namespace

IntegerWork::IntegerWork(const ir::Block& body) {
  const ir::Slice work(given_values(body), nullptr, comes_from_memory);
  // What a loop carries takes another round.
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (const ir::Value* value : work.values()) {
      if (value->type.is_scalar() || !value->element().is_integer()) continue;
      const int bits = derive_bits(value);
      has_changed |= std::exchange(bits_[value], bits) != bits;
    }
  }
}

int IntegerWork::derive_bits(const ir::Value* tile) const {
  const int own = std::clamp<int>(tile->element().bits(), kNarrowestBits, kWidestBits);
  const ir::Op* op = tile->op();
  if (op && (op->is(ir::OpKind::Iota) || (op->regions().empty() && !ir::is_pure(*op)))) return own;
  int widest = kNarrowestBits;
  for (const ir::Value* input : ir::inputs_of(tile)) {
    if (!input->type.is_scalar()) widest = std::max(widest, input->element().is_integer() ? bits_.lookup(input) : own);
  }
  return std::min(widest, own);
}

}  // namespace tile2cu::transforms
