#include "codegen/ops/tensor_memory.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/tensor_memory.h"

namespace tile2cu::codegen {

void declare_tensor_members(Frame& frame) {
  const Schedule& schedule = frame.kernel.schedule;
  Writer& out = frame.out;
  for (const Op* team : teams_awaiting_products(frame.kernel))
    out.line("ProductBarriers ", frame.resources.products[team].barriers = out.name("products_done"), ";");
  out.line("TensorMemory<", schedule.tensor_columns, has_joint_products(schedule) ? ", 2" : "", "> ",
           frame.resources.tensor_memory = out.name("tensor_memory"), ";");
  if (schedule.spare_bytes)
    out.line("char ", out.name("spare"), "[", schedule.spare_bytes,
             "];  // keeps out blocks that would find no tensor memory");
}

void allocate_tensor_memory(Frame& frame) {
  if (has_joint_products(frame.kernel.schedule)) frame.out.line("sync_cluster();  // both blocks have started");
  frame.out.guarded("warp == 0", [&] { frame.out.line("shared.", frame.resources.tensor_memory, ".allocate();"); });
}

void name_tensor_tiles(Frame& frame) {
  Writer& out = frame.out;
  std::vector<const Buffer*> named;
  for (const Op* tile : collect(frame.kernel.body, OpKind::TensorTile)) {
    const Buffer& buffer = tensor_buffer_of(tile->result());
    if (frame.resources.buffers.contains(&buffer)) continue;
    // The copies of a product in a prologue or a drain have the same place.
    const auto twin = llvm::find_if(
        named, [&](const Buffer* other) { return other->column == buffer.column && other->type == buffer.type; });
    const std::string name =
        twin != named.end() ? frame.resources.buffers.at(*twin) : out.name(buffer.name + "_columns");
    frame.resources.buffers[&buffer] = name;
    if (twin != named.end()) continue;
    named.push_back(&buffer);
    const auto length = [&](int axis) { return frame.constants.length(frame.kernel, buffer.type, axis); };
    out.line("const TensorTile<", length(0), ", ", length(1), "> ", name, "{",
             shifted(cat("shared.", frame.resources.tensor_memory, ".address"), buffer.column), "};");
  }
  for (const Op* team : teams_awaiting_products(frame.kernel)) {
    auto& names = frame.resources.products[team];
    out.line("ProductGroups ", names.groups = out.name("products"), "{shared.", names.barriers, "};");
  }
}

void release_tensor_memory(Frame& frame, bool is_paired) {
  Writer& out = frame.out;
  out.blank_line();
  // The release of a queue's sums has this fence already.
  const auto has_no_queue = [](const Op* tile) { return !tensor_buffer_of(tile->result()).queue; };
  if (llvm::any_of(collect(frame.kernel.body, OpKind::TensorTile), has_no_queue)) out.line("tensor_fence_before();");
  is_paired ? out.line("sync_cluster();  // neither block needs the other, or its tensor memory, any more")
            : frame.barrier("tensor memory is needed no more");
  out.guarded("warp == 0", [&] {
    out.line("tensor_fence_after();");
    out.line("shared.", frame.resources.tensor_memory, ".release();");
  });
}

}  // namespace tile2cu::codegen
