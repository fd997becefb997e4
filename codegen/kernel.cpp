#include "codegen/kernel.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "codegen/ops/tensor_memory.h"
#include "codegen/statements.h"
#include "ir/analysis/effects.h"
#include "ir/roles.h"
#include "ir/tensor_memory.h"

namespace tile2cu::codegen {
namespace {

std::string counted(int64_t count, llvm::StringRef noun) { return cat(count, " ", noun, count == 1 ? "" : "s"); }

/// "a", "a and b", "a, b and c".
std::string enumerated(llvm::ArrayRef<std::string> names) {
  return names.size() == 1 ? names[0] : cat(join(names.drop_back(), ", "), " and ", names.back());
}

std::string size_text(int64_t bytes) {
  constexpr int64_t kKibibyte = 1024;
  return bytes < kKibibyte ? counted(bytes, "byte") : cat(llvm::divideCeil(bytes, kKibibyte), " KiB");
}

/// How a copy fills its buffer; empty if that is not worth saying.
std::string manner_of(const Op& op) {
  if (!op.is(OpKind::Copy) && !op.is(OpKind::CopyAsync) && !op.is(OpKind::TmaLoad)) return {};
  const Buffer& buffer = buffer_of(access_of(op).shared);
  if (buffer.is_resident) return "loaded once";
  if (op.is(OpKind::Copy)) return {};
  const char* means = op.is(OpKind::TmaLoad) ? "TMA" : "cp.async";
  if (buffer.stages > 1) return cat("in ", buffer.stages, " ", means, " stages");
  return cat(enclosing_loop(op) ? "by " : "once by ", means);
}

/// Such as "keys and values in 3 TMA stages".
std::vector<std::string> describe_copies(const Kernel& kernel) {
  llvm::MapVector<std::string, std::vector<std::string>, std::map<std::string, unsigned>> by_manner;
  walk(kernel.body, [&](Op& op) {
    const std::string manner = manner_of(op);
    if (manner.empty()) return;
    const std::string& name = buffer_of(access_of(op).shared).name;
    if (!llvm::is_contained(by_manner[manner], name)) by_manner[manner].push_back(name);
  });
  std::vector<std::string> parts;
  for (const auto& [manner, names] : by_manner) parts.push_back(cat(enumerated(names), " ", manner));
  return parts;
}

std::string summary(const Kernel& kernel) {
  const Schedule& schedule = kernel.schedule;
  std::vector<std::string> parts;
  if (schedule.persistent) parts.emplace_back(schedule.cluster > 1 ? "persistent pairs of blocks" : "persistent");
  parts.push_back(schedule.producer_warps ? cat(counted(schedule.warps, "consumer warp"), " and 1 producer ",
                                                schedule.producer_warps < 4 ? "warp" : "warpgroup")
                                          : counted(schedule.warps, "warp"));
  if (llvm::any_of(schedule.queues, [](const Queue& queue) { return queue.holds_sums; }))
    parts.back() += ", with an issuer";
  if (schedule.packed > 1) parts.push_back(cat("up to ", schedule.packed, " tile blocks in a CUDA block"));
  if (schedule.parts > 1) parts.push_back(cat(schedule.parts, " CUDA blocks share a tile"));
  if (kernel.signature.joins_grid) parts.emplace_back("cooperative");
  if (kernel.signature.cluster > 1) parts.push_back(cat("clusters of ", schedule.cluster, " blocks"));
  for (const Op* specialize : collect(kernel.body, OpKind::Specialize)) {
    parts.push_back("roles of " + join(roles_in(*specialize), ", ", [](const Op* op) {
                      const auto& role = op->as<RoleAttributes>();
                      return counted(role.warps, "warp") + (role.name.empty() ? "" : cat(" (", role.name, ")"));
                    }));
  }
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>> features;
  walk(kernel.body, [&](Op& op) {
    if (op.is(OpKind::Atomic) && op.as<AccessAttributes>().transfer.lane_copies > 1) {
      features.insert(cat(op.as<AccessAttributes>().transfer.lane_copies, " copies in ", array_name(op)));
    } else if (op.is(OpKind::TmaStore) && op.as<AccessAttributes>().transfer.map) {
      features.insert(op.as<AccessAttributes>().atomic == AtomicKind::Add ? "TMA additions" : "TMA stores");
    } else if (op.is(OpKind::Mma)) {
      features.insert(is_on_tensor_cores(op) ? cat(atom_of(op).instruction, is_scaled(op) ? " with block scaling" : "")
                                             : "products without tensor cores");
    } else if (is_access(op) && manner_of(op).empty() && op.as<AccessAttributes>().transfer.vector > 1 &&
               !op.as<AccessAttributes>().transfer.is_cut) {
      features.insert(
          cat(op.as<AccessAttributes>().transfer.vector * access_of(op).element().bytes(), "-byte accesses"));
    }
  });
  llvm::append_range(parts, describe_copies(kernel));
  llvm::append_range(parts, features);
  if (schedule.tensor_columns)
    parts.push_back(cat(schedule.tensor_columns, " columns of tensor memory",
                        has_joint_products(schedule) ? ", for products that a pair shares" : ""));
  parts.push_back(cat(schedule.shared_bytes ? size_text(schedule.shared_bytes) + " of" : "no",
                      schedule.space() == MemorySpace::Global ? " workspace in global memory" : " shared memory"));
  return join(parts, "; ");
}

class KernelWriter {
 public:
  KernelWriter(Writer& out, const Kernel& kernel, VariantNames& names, const Constants& constants)
      : out_(out),
        kernel_(kernel),
        schedule_(kernel.schedule),
        names_(names),
        frame_(kernel, Inlining(kernel.body), constants, out) {}

  void write(const std::string& guard) {
    if (schedule_.shared_bytes) out_.block("struct " + names_.shared_struct, [&] { write_members(); }, ";");
    out_.blank_line();
    names_.description.summary = summary(kernel_);
    out_.line("// Schedule for ", kernel_.target().name,
              kernel_.signature.is_compact ? cat(" on GPUs with ", kernel_.shared_capacity() / 1024, " KiB") : "", ": ",
              names_.description.summary, ".");
    std::vector<std::string> taken;
    name_parameters(taken);
    if (schedule_.all_aligned)
      out_.line("template <bool ", frame_.resources.all_aligned = taken.emplace_back(out_.name("AllAligned")), ">");
    out_.function([&](const llvm::StringSet<>& read) { return signature(read); },
                  [&] {
                    if (!guard.empty()) out_.line("#if ", guard);
                    write_prologue();
                    if (kernel_.is_dependent()) {
                      out_.line("allow_next_kernel();");
                      out_.line("wait_for_previous_kernel();  // nothing above touches global memory");
                    }
                    if (schedule_.space() == MemorySpace::Global)
                      out_.line("lock_slot(workspace_locks);  // graphs that run at once share the workspace");
                    write_body();
                    if (schedule_.space() == MemorySpace::Global) out_.line("unlock_slot(workspace_locks);");
                    if (schedule_.tensor_columns && !do_consumers_release()) {
                      release_tensor_memory(frame_, is_paired());
                    } else if (is_paired()) {
                      out_.line("sync_cluster();  // no block leaves while its partner can still signal it");
                    }
                    if (guard.empty()) return;
                    out_.line("#else");
                    out_.line("trap();  // here the launcher takes another target");
                    out_.line("#endif");
                  });
    for (const std::string& name : taken) out_.release(name);
  }

 private:
  bool is_paired() const { return schedule_.cluster > kernel_.signature.cluster; }

  /// They free the tensor memory among themselves. A barrier of the cluster may count on the other warps having left.
  bool do_consumers_release() const { return schedule_.producer_warps && !is_paired(); }

  Expr stages(const Queue& queue) const { return frame_.constants.stages(kernel_, queue); }
  Expr in_warps(int64_t count) const { return frame_.constants.in_consumer_warps(kernel_, count); }

  void write_member(const Buffer& buffer) {
    const auto length = [&](int axis) { return frame_.constants.length(kernel_, buffer.type, axis); };
    Expr rows = number(buffer.rows());
    const auto row_axes =
        llvm::filter_to_vector(llvm::drop_end(buffer.order), [&](int axis) { return buffer.type.shape[axis] > 1; });
    if (llvm::any_of(row_axes, [&](int axis) { return !length(axis).as_number(); })) {
      rows = length(row_axes.front());
      for (const int axis : llvm::drop_begin(row_axes)) rows = binary(rows, "*", length(axis));
    }
    const Expr columns = shifted(length(buffer.column_axis()), buffer.padding);
    const bool is_queued = buffer.queue && buffer.queue->stages == buffer.stages;
    out_.line("SharedTile<", type_name(buffer.type.element), ", ", plus(rows, number(buffer.spare_rows)), ", ", columns,
              buffer.swizzle ? cat(", ", buffer.swizzle) : "", "> ", frame_.resources.buffers.at(&buffer),
              buffer.stages > 1 ? cat("[", is_queued ? stages(*buffer.queue) : number(buffer.stages), "]") : "", ";");
  }

  /// Buffers that are never live together are the alternatives of a union.
  void write_members() {
    // The members of unnamed unions and structs are all in one scope.
    for (const Buffer* buffer : schedule_.members)
      frame_.resources.buffers[buffer] = out_.name(wish_for(*buffer, schedule_));
    for (llvm::ArrayRef<Buffer*> rest = schedule_.members; !rest.empty();) {
      const auto area = rest.take_while([&](const Buffer* buffer) { return buffer->area == rest.front()->area; });
      rest = rest.drop_front(area.size());
      const auto write_all = [&](llvm::ArrayRef<Buffer*> buffers) {
        for (const Buffer* buffer : buffers) write_member(*buffer);
      };
      if (area.back()->overlay == 0) {
        write_all(area);
        continue;
      }
      out_.block(
          "union",
          [&] {
            for (auto left = area; !left.empty();) {
              const auto overlay =
                  left.take_while([&](const Buffer* buffer) { return buffer->overlay == left.front()->overlay; });
              left = left.drop_front(overlay.size());
              overlay.size() == 1 ? write_all(overlay) : out_.block("struct", [&] { write_all(overlay); }, ";");
            }
          },
          ";");
    }
    for (const Queue& queue : schedule_.queues) {
      const std::string prefix = queue.name.empty() ? "" : queue.name + "_";
      const auto& names = frame_.resources.queues[&queue] = {out_.name(prefix + "full"), out_.name(prefix + "empty")};
      if (queue.is_single_use) {
        out_.line("Mbarrier ", names.full, ";");
        continue;
      }
      out_.line("Mbarrier ", names.full, "[", stages(queue), "]",
                has_empty_barriers(queue) ? cat(", ", names.empty, "[", stages(queue), "]") : "", ";");
    }
    if (schedule_.tensor_columns) declare_tensor_members(frame_);
  }

  /// nvcc takes `__restrict__` on a pointer that the kernel never writes through to mean that no other block does,
  /// nor the kernel before a dependent one.
  bool may_restrict(const Value* parameter) const {
    return parameter->element().is_pointer() && !kernel_.is_dependent() &&
           kernel_.signature.parameters[parameter->index()].is_restrict &&
           llvm::none_of(collect(kernel_.body, OpKind::Atomic), [](const Op* op) { return is_ordering(*op); }) &&
           !is_shared_between_threads(parameter);
  }

  /// Whether threads exchange data through it, across barriers that `__restrict__` would let nvcc ignore.
  bool is_shared_between_threads(const Value* parameter) const {
    bool reads = false, is_reached = false;
    std::vector<Op*> writes;
    walk(kernel_.body, [&](Op& op) {
      is_reached |= is_opaque(op) && escapes(parameter);
      const Value* root = is_access(op) ? root_of(op.operand(0)) : nullptr;
      if (!is_access(op) || (root && root != parameter)) return;
      if (writes_global(op)) writes.push_back(&op);
      reads |= !writes_global(op);
    });
    const auto may_be_overwritten = [&](Op* first) {
      return llvm::any_of(writes, [&](Op* second) { return may_precede(*first, *second); });
    };
    const bool overwrites = !collect(kernel_.body, OpKind::Barrier).empty() && llvm::any_of(writes, may_be_overwritten);
    return is_reached || (!writes.empty() && (reads || overwrites || has_own_roles(kernel_) ||
                                              kernel_.signature.cluster > 1 || kernel_.signature.joins_grid));
  }

  void name_parameters(std::vector<std::string>& taken) {
    for (const Value* parameter : kernel_.body.arguments())
      frame_.bind(parameter, {taken.emplace_back(out_.name(parameter->name.empty() ? "argument" : parameter->name))});
    for (const TensorMap& map : schedule_.maps) frame_.resources.maps[&map] = taken.emplace_back(out_.name(map.name));
    for (const Op* variable : collect(kernel_.body, OpKind::Global)) {
      const auto& whole = variable->as<Symbol>().parameter;
      if (whole && frame_.resources.structs.try_emplace(whole->source_index, *whole).second)
        frame_.resources.structs.at(whole->source_index).name = taken.emplace_back(out_.name(whole->name));
    }
    for (const Op* pick : collect(kernel_.body, OpKind::Pick)) {
      const auto place = array_of(kernel_, *pick);
      if (place && !frame_.resources.arrays.contains(*place))
        frame_.resources.arrays[*place] = taken.emplace_back(out_.name(name_for(pick->result())));
    }
  }

  std::string signature(const llvm::StringSet<>& read) {
    std::vector<std::string> parameters;
    for (const TensorMap& map : schedule_.maps)
      parameters.push_back("const __grid_constant__ TensorMap " + frame_.resources.maps.at(&map));
    if (schedule_.persistent || schedule_.packed > 1) parameters.emplace_back("dim3 grid");
    if (schedule_.space() == MemorySpace::Global)
      parameters.push_back(names_.shared_struct + "* workspace, unsigned* workspace_locks");
    for (const Value* parameter : kernel_.body.arguments()) {
      const std::string name = frame_.variable(parameter).name.text;
      if (!read.contains(name)) continue;
      names_.arguments.push_back({parameter->index(), 1});
      parameters.push_back(
          cat(type_name(parameter->element()), may_restrict(parameter) ? " __restrict__ " : " ", name));
    }
    for (const auto& [place, name] : frame_.resources.arrays) {
      names_.arguments.push_back({place.first, place.second});
      parameters.push_back(cat("const __grid_constant__ Array<",
                               type_name(kernel_.body.argument(place.first)->element()), ", ", place.second, "> ",
                               name));
    }
    for (const auto& [index, whole] : frame_.resources.structs) {
      names_.structs.push_back(index);
      parameters.push_back(cat("const __grid_constant__ ", whole.type, " ", whole.name));
    }
    return cat("__global__ __launch_bounds__(", schedule_.threads() * schedule_.packed,
               schedule_.occupancy ? cat(", ", schedule_.occupancy) : "", ") void ", names_.function, "(",
               tile2cu::join(parameters, ", "), ")");
  }

  /// Once for the whole kernel, in whichever scopes they are needed.
  void convert_sizes() {
    llvm::DenseMap<const Value*, Variable> converted;
    walk(kernel_.body, [&](Op& op) {
      const Value* size = is_size_conversion(op) ? op.operand(0)->op()->operand(0) : nullptr;
      if (!size || size->op() || size->block() != &kernel_.body || !op.result()->name.empty()) return;
      const auto [entry, is_new] = converted.try_emplace(size);
      if (is_new)
        entry->second = {out_.declare(Scalar::I64, wish_for(op.result()), call("unsigned", {frame_.scalar(size)}))};
      frame_.initialized[op.result()] = entry->second;
    });
  }

  /// Each warp is a tile block. The last CUDA block of a row may have spare ones.
  void find_packed_block() {
    const Expr place = out_.declare(Scalar::I32, "place", "warp_uniform(threadIdx.y)");
    const Expr block = out_.declare(Scalar::U32, "block_x", plus(binary("blockIdx.x", "*", "blockDim.y"), place));
    out_.guarded(binary(block, ">=", "grid.x"), [&] { out_.line("return;"); });
    frame_.resources.block_x = block.text;
    if (schedule_.shared_bytes)
      out_.define("auto&", "shared", cat("(&shared_memory<", names_.shared_struct, ">())[", place, "]"));
  }

  void write_prologue() {
    if (schedule_.packed > 1) {
      find_packed_block();
    } else if (schedule_.shared_bytes) {
      out_.define("auto&", "shared",
                  schedule_.space() == MemorySpace::Global ? "workspace[blockIdx.x]"
                                                           : cat("shared_memory<", names_.shared_struct, ">()"));
    }
    // ptxas must see that the branch into a role, and the descriptors of wgmma, are the same in all lanes.
    const bool needs_uniform =
        !collect(kernel_.body, OpKind::Role).empty() ||
        llvm::any_of(collect(kernel_.body, OpKind::Mma), [](const Op* op) { return reads_descriptors(*op); });
    out_.define("const int", "thread", "threadIdx.x");
    out_.define("const int", "warp", needs_uniform ? "warp_uniform(thread / 32)" : "thread / 32");
    out_.define("const int", "lane", "thread % 32");
    convert_sizes();
    const std::vector<int> groups = number_thread_groups(frame_);
    if (schedule_.queues.empty() && groups.empty() && !schedule_.tensor_columns) return;

    out_.blank_line();
    out_.guarded("thread == 0", [&] {
      for (const auto [group, threads] : llvm::enumerate(groups))
        out_.line("init_thread_group(", group, ", ", threads, ");");
      for (const TensorMap& map : schedule_.maps)
        out_.guarded(map.condition ? frame_.resources.all_aligned : "",
                     [&] { out_.line("prefetch_tensor_map(", frame_.resources.maps.at(&map), ");"); });
      for (const Queue& queue : schedule_.queues) {
        const auto& names = frame_.resources.queues.at(&queue);
        if (queue.is_single_use) {
          out_.line("shared.", names.full, ".init(1);");
          continue;
        }
        frame_.repeat(
            "stage", {queue.stages, stages(queue)}, 1,
            [&](const Index& stage) {
              out_.line("shared.", names.full, "[", stage.print(), "].init(", queue.commits, ");");
              if (has_empty_barriers(queue))
                out_.line("shared.", names.empty, "[", stage.print(), "].init(",
                          queue.releases > 1 ? in_warps(queue.releases) : "1", ");");
            },
            0, Frame::kWithoutPragma);
      }
      for (const Op* team : teams_awaiting_products(kernel_))
        out_.line("shared.", frame_.resources.products.at(team).barriers, ".init();");
      if (llvm::any_of(schedule_.queues, [](const Queue& queue) { return queue.bytes > 0; }) ||
          (schedule_.tensor_columns && is_paired()))
        out_.line("fence_barrier_init();");
    });
    if (schedule_.tensor_columns) allocate_tensor_memory(frame_);
    out_.line(is_paired() ? "sync_cluster" : "sync_block", "();  // the barriers are initialised");
    out_.blank_line();
    if (schedule_.tensor_columns) name_tensor_tiles(frame_);
    for (const Queue& queue : schedule_.queues) {
      if (queue.is_single_use) continue;
      auto& names = frame_.resources.queues[&queue];
      names.position = names.read_position = out_.name(queue.name.empty() ? "ring" : queue.name + "_ring");
      if (has_both_ends_in_one_role(queue)) names.read_position = out_.name(queue.name + "_read_ring");
      out_.line("Ring<", stages(queue), "> ", names.position,
                names.read_position != names.position ? ", " + names.read_position : "", ";");
    }
  }

  bool has_both_ends_in_one_role(const Queue& queue) const {
    return llvm::any_of(collect(kernel_.body, OpKind::Role), [&](const Op* role) {
      const auto is_on_queue = [&](const Op* op) { return op->as<QueueRef>().queue == &queue; };
      return llvm::any_of(collect(role->region(), OpKind::QueueAcquire), is_on_queue) &&
             llvm::any_of(collect(role->region(), OpKind::QueueWait), is_on_queue);
    });
  }

  void write_role(const Op& op) {
    const auto& role = op.as<RoleAttributes>();
    const bool produces = is_producer(kernel_, role), copies = produces && !role.single_thread;
    out_.line("// The ", role.name,
              copies     ? ": its threads share the copies."
              : produces ? ": one thread issues the loads."
                         : ".");
    if (role.registers) out_.line(produces ? "shrink_registers<" : "grow_registers<", role.registers, ">();");
    if (copies) return write_role_body(frame_, op);
    frame_.team = {role.warps, role.barrier, role.single_thread};
    out_.guarded(role.single_thread ? cat("thread == ", in_warps(role.first_warp * kWarpSize)) : "",
                 [&] { write_block(frame_, op.region()); });
  }

  /// The producer and the issuer are neighbours.
  void write_helpers(const Op& producer, const Op& issuer) {
    const auto& role = producer.as<RoleAttributes>();
    if (role.registers) out_.line("shrink_registers<", role.registers, ">();");
    frame_.team = {1, kNoBarrier, true};
    const auto write = [&](const Op& helper, const char* comment) {
      return [&, comment] {
        out_.line(comment);
        write_block(frame_, helper.region());
      };
    };
    const bool is_joint = has_joint_products(schedule_);
    out_.if_chain({{cat("warp == ", in_warps(role.first_warp), " && elect_one()"),
                    write(producer, "// The producer: one thread issues the loads.")},
                   {cat("warp == ", in_warps(role.first_warp), " + 1", is_joint ? " && cluster_rank() == 0" : "",
                        " && elect_one()"),
                    write(issuer, is_joint ? "// The issuer: one thread issues the products of both blocks."
                                           : "// The issuer: one thread issues the products.")}});
  }

  void write_body() {
    if (!schedule_.producer_warps) return write_block(frame_, kernel_.body);
    const std::vector<Op*> roles = collect(kernel_.body, OpKind::Role);
    out_.if_else(
        cat("warp >= ", in_warps(roles[0]->as<RoleAttributes>().first_warp)),
        [&] { roles.size() > 2 ? write_helpers(*roles[0], *roles[1]) : write_role(*roles[0]); },
        [&] {
          write_role(*roles.back());
          if (schedule_.tensor_columns && do_consumers_release()) release_tensor_memory(frame_, /*is_paired=*/false);
        });
  }

  Writer& out_;
  const Kernel& kernel_;
  const Schedule& schedule_;
  VariantNames& names_;
  Frame frame_;
};

}  // namespace

void write_kernel(Writer& out, const Kernel& kernel, VariantNames& names, const Constants& constants,
                  const std::string& guard) {
  KernelWriter(out, kernel, names, constants).write(guard);
}

}  // namespace tile2cu::codegen
