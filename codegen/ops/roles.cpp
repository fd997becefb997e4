// Code that runs on some of a block's threads: roles, and the user's own CUDA.
#include "ir/roles.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "codegen/statements.h"
#include "ir/analysis/effects.h"

namespace tile2cu::codegen {
namespace {

const RoleAttributes& attributes_of(const Op* role) { return role->as<RoleAttributes>(); }

void write_drain_checks(Frame& frame, const Op& role) {
  llvm::SetVector<const Queue*> pushed;
  for (const Op* push : collect(role.region(), OpKind::QueueAcquire)) pushed.insert(push->as<QueueRef>().queue);
  for (const Queue* queue : pushed) {
    if (!queue->is_channel) continue;
    const auto& buffers = frame.kernel.schedule.buffers;
    const auto buffer = llvm::find_if(buffers, [&](const Buffer& each) { return each.queue == queue; });
    if (buffer != buffers.end()) frame.out.start_statement(buffer->location);
    const Resources::QueueNames& names = frame.resources.queues.at(queue);
    frame.out.line("expect_drained(shared.", names.empty, ", ", names.position, ");");
  }
}

void write_role(Frame& frame, const Op& op, bool grows) {
  const RoleAttributes& role = attributes_of(&op);
  Writer& out = frame.out;
  out.line("// ", role.name.empty() ? "A role" : "The role " + role.name, ": ",
           role.single_thread ? "one thread is enough"
           : role.warps == 1  ? "1 warp"
                              : cat(role.warps, " warps"),
           ".");
  if (grows) out.line("grow_registers<", role.registers, ">();");
  write_role_body(frame, op);
}

using Branches = std::vector<std::pair<Expr, std::function<void()>>>;

Branches branches_for(Frame& frame, llvm::ArrayRef<Op*> roles, bool grow) {
  Branches branches;
  for (const Op* role : roles) {
    const int first = attributes_of(role).first_warp, end = first + attributes_of(role).warps;
    // A role that turned out to do nothing leaves a gap.
    const RoleAttributes* before = role->previous() ? &attributes_of(role->previous()) : nullptr;
    const bool follows = first == (before ? before->first_warp + before->warps : 0);
    const bool is_last = end == frame.team.warps && !branches.empty();
    branches.emplace_back(both(follows ? Expr() : binary("warp", ">=", number(first)),
                               is_last ? Expr() : binary("warp", "<", number(end))),
                          [&frame, role, grow] { write_role(frame, *role, grow); });
  }
  return branches;
}

Expr routine_call(Frame& frame, const Op& op, const Coordinates& at, const Expr& last = {}) {
  auto arguments = llvm::map_to_vector(op.operands(), [&](const Value* operand) { return frame.element(operand, at); });
  if (!last.empty()) arguments.push_back(last);
  return call(op.as<Routine>().callee, arguments);
}

void write_map_of_several(Frame& frame, const Op& op) {
  const auto& routine = op.as<Routine>();
  Values used = op.results();
  llvm::erase_if(used, [](const Value* result) { return result->uses().empty(); });
  for (const Value* result : used) frame.declare(result);
  frame.out.guarded(is_opaque(op) ? frame.is_owner(routine.layout) : Expr(), [&] {
    frame.repeat("r", routine.layout.registers(), 1, [&](const Index& r) {
      const Coordinates at = frame.coordinates(routine.layout, r);
      const Expr inside = Frame::is_inside(routine.layout, routine.shape, at);
      for (const Value* result : inside.empty() ? Values() : used)
        frame.out.line(frame.variable(result)[r], " = ", literal(result->element(), {}), ";");
      frame.out.guarded(inside, [&] {
        const Expr value = routine_call(frame, op, at);
        const auto parts = llvm::map_to_vector(
            op.results(), [&](const Value* result) { return frame.out.name(name_for(result) + "_element"); });
        frame.out.line("[[maybe_unused]] const auto [", join(parts, ", "), "] = ", value, ";");
        for (const Value* result : used) frame.out.line(frame.variable(result)[r], " = ", parts[result->index()], ";");
      });
    });
  });
}

/// The same for all `PerThread` operations on the same threads.
std::string group_key(const Op& op) {
  return cat(op.as<Routine>().threads, " threads from warp ", role_of(op) ? attributes_of(role_of(op)).first_warp : 0);
}

}  // namespace

void write_role_body(Frame& frame, const Op& op) {
  const RoleAttributes& role = attributes_of(&op);
  Writer& out = frame.out;
  if (role.first_warp > 0) {
    out.define("const int", "thread", cat("threadIdx.x - ", role.first_warp * kWarpSize));
    out.define("const int", "warp", "warp_uniform(thread / 32)");
  }
  const llvm::SaveAndRestore team(frame.team, Team{role.warps, role.barrier, role.single_thread});
  out.guarded(role.single_thread ? "thread == 0" : "", [&] {
    write_block(frame, op.region());
    const auto copies = [](const Op* commit) { return !fillers_of(*commit, OpKind::CopyAsync).empty(); };
    if (llvm::any_of(collect(op.region(), OpKind::QueueCommit), copies)) {
      out.line("copy_commit();");
      out.line("copy_wait<0>();  // no thread leaves with copies under way");
    }
    write_drain_checks(frame, op);
  });
}

void write_roles(Frame& frame, const Op& specialize) {
  const std::vector<Op*> all = roles_in(specialize);
  const int registers = attributes_of(all.front()).registers;
  const auto growing =
      llvm::ArrayRef(all).take_while([&](const Op* role) { return attributes_of(role).registers == registers; });
  Branches branches = branches_for(frame, growing, registers > 0);
  if (const auto giving = llvm::ArrayRef(all).drop_front(growing.size()); registers > 0) {
    branches.emplace_back(Expr(), [&frame, giving] {
      frame.out.line("shrink_registers<", attributes_of(giving.front()).registers, ">();");
      frame.out.if_chain(branches_for(frame, giving, false));
    });
  }
  frame.out.if_chain(branches);
}

void write_map(Frame& frame, const Op& op) {
  if (op.result_count() > 1) return write_map_of_several(frame, op);
  const auto& routine = op.as<Routine>();
  const bool gives = op.result_count() && !op.result()->uses().empty();
  const Variable results = gives ? frame.declare(op.result()) : Variable();
  frame.out.guarded(is_opaque(op) ? frame.is_owner(routine.layout) : Expr(), [&] {
    frame.repeat("r", routine.layout.registers(), 1, [&](const Index& r) {
      const Coordinates at = frame.coordinates(routine.layout, r);
      const Expr inside = Frame::is_inside(routine.layout, routine.shape, at), value = routine_call(frame, op, at);
      if (!gives)
        return frame.out.guarded(inside, [&] { frame.out.line(op.result_count() ? "(void)" : "", value, ";"); });
      frame.out.line(results[r], " = ",
                     inside.empty() ? value : conditional(inside, value, literal(op.result()->element(), {})), ";");
    });
  });
}

std::vector<int> number_thread_groups(Frame& frame) {
  // As in the runtime's JoinTable.
  constexpr size_t kMostGroups = 112;
  std::vector<int> groups;
  for (const Op* op : collect(frame.kernel.body, OpKind::PerThread)) {
    const auto& routine = op->as<Routine>();
    if (!routine.joins_threads || routine.threads == frame.kernel.schedule.threads()) continue;
    if (!frame.out.recall(group_key(*op)).empty()) continue;
    if (groups.size() == kMostGroups) {
      throw InputError(op->location,
                       cat("a kernel can join at most ", kMostGroups, " different groups of threads with ",
                           "'sync_threads'; give more of its 'per_thread' calls the same size"));
    }
    frame.out.remember(group_key(*op), cat(groups.size()));
    groups.push_back(routine.threads);
  }
  return groups;
}

void write_per_thread(Frame& frame, const Op& op) {
  const auto& routine = op.as<Routine>();
  const bool takes_all = routine.threads == frame.team.warps * kWarpSize;
  frame.out.guarded(takes_all ? Expr() : binary("thread", "<", number(routine.threads)), [&] {
    if (routine.joins_threads) {
      const Expr group = frame.out.recall(group_key(op));
      frame.out.line(group.empty() ? "join_whole_block()" : call("join_thread_group", {group}), ";");
    }
    frame.out.line(routine_call(frame, op, {}, "thread"), ";");
  });
}

}  // namespace tile2cu::codegen
