// Gives the program's shared arrays their buffers, and the atomics on them the scope that the arrays have. A block that
// shows its arrays to a cluster stays until all of that has ended.
//
//   %bins = shared_array type=i32[256]   ->   %bins = shared_array type=i32[256] buffer=@bins
//   atomic base=%bins                         atomic scope=block base=%bins
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/builder.h"
#include "transforms/memory/buffers.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {

void place_arrays(Kernel& kernel, const Plan& /*plan*/) {
  const std::vector<Op*> arrays = collect(kernel.body, OpKind::SharedArray);
  if (arrays.empty()) return;
  for (Op* op : arrays) {
    auto& array = op->as<ArrayAttributes>();
    Value whole({array.type.element, array.type.is_scalar() ? Shape{1} : array.type.shape}, nullptr, nullptr);
    whole.name = op->result()->name.empty() ? "array" : op->result()->name;
    array.buffer = &kernel.schedule.buffers.emplace_back(buffer_for(whole, whole.type.rank() - 1));
    array.buffer->is_array = true;
    array.buffer->location = op->location;
  }

  const bool has_peers =
      llvm::any_of(collect(kernel.body, OpKind::Elementwise), [](const Op* op) { return op->is(Math::Peer); });
  for (Op* atomic : collect(kernel.body, OpKind::Atomic)) {
    MemoryScope& scope = atomic->as<AccessAttributes>().scope;
    const MemoryScope reach = has_peers ? MemoryScope::Device : MemoryScope::Block;
    if (shared_array_of(atomic->operand(0))) scope = reach;
    if (!root_of(atomic->operand(0))) scope = std::max(scope, reach);
  }
  if (!has_peers) return;
  Builder builder(kernel.body.yield());
  builder.location = nullptr;
  builder.create(OpKind::ClusterSync, {}, {}, Text{"no block leaves while another can still reach its arrays"});
}

}  // namespace tile2cu::transforms
