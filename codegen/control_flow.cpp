// Blocks, loops and branches, and the operations that are one line.
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "codegen/ops/pairs.h"
#include "codegen/statements.h"
#include "ir/analysis/effects.h"
#include "ir/builder.h"

namespace tile2cu::codegen {
namespace {

void write_concatenation(Frame& frame, const Op& op) {
  const Layout& layout = op.result()->layout;
  const int axis = op.as<Axis>().axis;
  const Variable whole = frame.declare(op.result());
  int64_t offset = 0;
  for (const Value* part : op.operands()) {
    const Layout own = layout.truncated(axis, part->shape()[axis]).value();
    frame.repeat("r", own.registers(), 1, [&](const Index& r) {
      Coordinates at = frame.coordinates(own, r);
      const Expr value = frame.element(part, at);
      at[axis] = at[axis] + offset;
      frame.out.line(whole[register_at(layout, at)], " = ", value, ";");
    });
    offset += part->shape()[axis];
  }
}

llvm::SmallVector<Variable> variables_of(const Frame& frame, llvm::ArrayRef<Value*> values) {
  return llvm::map_to_vector(values, [&](const Value* value) { return frame.variable(value); });
}

void write_body(Frame& frame, const Block& body, llvm::ArrayRef<Value*> results) {
  write_block(frame, body);
  write_assignments(frame, variables_of(frame, results), results, body.yield()->operands());
}

/// The tile from before a branch that one side gives as `result`, if the result can take over its variable.
const Value* replaced_by(const Frame& frame, const Value* result) {
  const Op& branch = *result->op();
  for (const auto& side : branch.regions()) {
    const Value* given = side->yield()->operand(result->index());
    const auto is_given_once = [&](const auto& region) {
      return llvm::count(region->yield()->operands(), given) == (region->yield()->operand(result->index()) == given);
    };
    if (given->storage == Storage::Registers && given->layout == result->layout && !frame.inlining.is_inlined(given) &&
        frame.inlining.dies_at(given, branch) && llvm::all_of(branch.regions(), is_given_once))
      return given;
  }
  return nullptr;
}

/// What a side loads only to give it as `result` goes straight to that result's variable.
void reserve_in_sides(Frame& frame, const Value* result, const Variable& variable) {
  for (const auto& side : result->op()->regions()) {
    const Value* given = side->yield()->operand(result->index());
    if (given->block() != side.get() || given->uses().size() != 1 || given->storage != Storage::Registers ||
        given->layout != result->layout)
      continue;
    if (given->op()->is(OpKind::Load) || given->op()->is(OpKind::If)) frame.reserve(given, variable);
    if (given->op()->is(OpKind::If)) reserve_in_sides(frame, given, variable);
  }
}

void declare_results(Frame& frame, const Op& branch) {
  for (const Value* result : branch.results()) {
    const Value* old = replaced_by(frame, result);
    old ? frame.bind(result, frame.variable(old)) : reserve_in_sides(frame, result, frame.declare(result));
  }
}

/// The branch that is all the `else` of `op` does, but for what is written where it is used; null if there is none.
const Op* next_arm(const Frame& frame, const Op& op) {
  const Block& otherwise = op.region(1);
  const Op* branch = otherwise.front();
  while (is_pure(*branch) && frame.inlining.is_inlined(branch->result())) branch = branch->next();
  return branch->is(OpKind::If) && branch->next() == otherwise.yield() &&
                 llvm::equal(branch->results(), otherwise.yield()->operands()) &&
                 llvm::all_of(llvm::zip(branch->results(), op.results()),
                              [](auto pair) { return std::get<0>(pair)->layout == std::get<1>(pair)->layout; })
             ? branch
             : nullptr;
}

void write_branch(Frame& frame, const Op& op) {
  const Expr condition = frame.scalar(op.operand(0));
  declare_results(frame, op);
  const auto side = [&](const Op* arm, unsigned index) {
    return [&, arm, index] { write_body(frame, arm->region(index), op.results()); };
  };
  const auto is_empty = [&](const Op* arm, unsigned index) {
    const Op* yield = arm->region(index).yield();
    const auto is_in_place = [&](const Value* result) {
      const Value* given = yield->operand(result->index());
      return !frame.inlining.is_inlined(given) && frame.variable(given).name.text == frame.variable(result).name.text;
    };
    return arm->region(index).front() == yield && llvm::all_of(op.results(), is_in_place);
  };
  if (is_empty(&op, 1)) return frame.out.guarded(condition, side(&op, 0));
  if (is_empty(&op, 0)) return frame.out.guarded(unary("!", condition), side(&op, 1));
  std::vector<std::pair<Expr, std::function<void()>>> arms{{condition, side(&op, 0)}};
  const Op* last = &op;
  for (; const Op* arm = next_arm(frame, *last); last = arm)
    arms.emplace_back(frame.scalar(arm->operand(0)), side(arm, 0));
  if (!is_empty(last, 1)) arms.emplace_back(Expr(), side(last, 1));
  frame.out.if_chain(arms);
}

void declare_carried(Frame& frame, Op& loop) {
  for (unsigned i = 0; i < loop.result_count(); ++i) {
    const IterArg iter_arg = carried(loop, i);
    if (const auto ready = frame.initialized.find(iter_arg.argument); ready != frame.initialized.end()) {
      for (const Value* face : {iter_arg.argument, iter_arg.result}) frame.bind(face, ready->second);
      continue;
    }
    frame.bind(iter_arg.result, frame.initialize(iter_arg.argument, iter_arg.initial_value(), loop));
    // A value that nvcc sets only after the loop, for the case of no iterations, would serialise wgmma.
    if (is_in_flight(iter_arg.argument) && !is_in_flight(iter_arg.initial_value()))
      frame.out.line("pin(", frame.variable(iter_arg.result).name, ");");
  }
}

Expr advance(Frame& frame, const Op& loop, const std::string& index, const Expr& end) {
  if (integer_of(loop.operand(2)) == 1) return "++" + index;
  const Element type = loop.operand(0)->element();
  const Wide reach = frame.facts.range(loop.operand(1)).high - 1 + frame.facts.range(loop.operand(2)).high;
  if (reach <= Range::of(type).high) return cat(index, " += ", frame.widened(loop.operand(2)));
  return cat(index, " = ", call("next_index", {index, frame.scalar(loop.operand(2)), end}));
}

void write_unroll_pragma(Frame& frame, std::optional<int> count) {
  if (count) frame.out.line("#pragma unroll", *count ? cat(" ", *count) : "");
}

void describe_sweep(Frame& frame, const Op& loop) {
  for (const Op* op : loop.region().ops()) {
    if (!op->is(OpKind::Patches) || llvm::is_contained(op->as<PatchGrid>().steps, 0)) continue;
    const std::string patch = cat("a patch of ", join(op->as<PatchGrid>().steps, " x "));
    return frame.out.line(collect(loop.region(), OpKind::WriteShared).empty() &&
                                  collect(loop.region(), OpKind::Store).empty()
                              ? cat("// Each thread fills its line buffers with the margin above ", patch, ".")
                              : cat("// Each thread goes down ", patch, ", and computes the margins that it needs."));
  }
}

void write_counted_loop(Frame& frame, Op& loop) {
  const Value* index = loop.region().argument(0);
  declare_carried(frame, loop);
  const Expr first = frame.widened(loop.operand(0)), end = frame.scalar(loop.operand(1));
  const std::string name = frame.out.name(index->name.empty() ? "index" : index->name);
  frame.bind(index, {name});
  const Expr step = advance(frame, loop, name, end);
  // Copies of a matrix product's loop body gain nothing and cost registers.
  std::optional<int> unroll = loop.as<LoopHints>().unroll;
  if (!unroll && !collect(loop.region(), OpKind::Mma).empty()) unroll = 1;
  write_unroll_pragma(frame, unroll);
  frame.out.block(
      cat("for (", type_name(index->element()), " ", name, " = ", first, "; ", binary(name, "<", end), "; ", step, ")"),
      [&] {
        describe_sweep(frame, loop);
        write_body(frame, loop.region(), loop.results());
      });
  frame.out.release(name);
}

void write_loop(Frame& frame, Op& loop) {
  declare_carried(frame, loop);
  const std::string again = frame.out.name("again");
  if (loop.as<LoopHints>().pauses) frame.out.line("pause_before_polling();");
  write_unroll_pragma(frame, loop.as<LoopHints>().unroll);
  frame.out.block(cat("for (bool ", again, " = true; ", again, ";)"), [&] {
    write_block(frame, loop.region());
    const auto yielded = loop.region().yield()->operands();
    frame.out.line(again, " = ", frame.scalar(yielded.back()), ";");
    write_assignments(frame, variables_of(frame, loop.results()), loop.results(), yielded.drop_back());
  });
  frame.out.release(again);
}

void write_message(Frame& frame, const Op& op) {
  const std::string& text = op.as<Text>().text;
  frame.out.guarded(frame.team.diverges ? "" : "thread == 0", [&] {
    llvm::SmallVector<Expr> arguments{in_quotes(text)};
    for (const Value* operand : op.operands()) arguments.push_back(frame.scalar(operand));
    if (op.is(OpKind::Trap)) arguments = {in_quotes("%s\n"), in_quotes(text)};
    frame.out.line(call("printf", arguments), ";");
    if (op.is(OpKind::Trap)) frame.out.line("trap();");
  });
  if (op.is(OpKind::Trap)) frame.barrier("no thread goes on past a failed assertion");
}

void write_shared_array(Frame& frame, const Op& op) {
  const Expr start = Frame::Place{frame.member(*op.as<ArrayAttributes>().buffer), 0, 0}.call("at");
  frame.bind(op.result(), {frame.out.declare(op.result()->element(), name_for(op.result()), start)});
}

void write_op(Frame& frame, Op& op) {
  Writer& out = frame.out;
  switch (op.kind) {
    case OpKind::If:
      return write_short_branch(frame, op) ? void() : write_branch(frame, op);
    case OpKind::For:
      return write_counted_loop(frame, op);
    case OpKind::Loop:
      return write_loop(frame, op);
    case OpKind::Print:
    case OpKind::Trap:
      return write_message(frame, op);
    case OpKind::Check:
      return write_check(frame, op);
    case OpKind::Load:
    case OpKind::Store:
    case OpKind::Atomic:
      return write_access(frame, op);
    case OpKind::Copy:
    case OpKind::CopyAsync:
      return write_copy(frame, op);
    case OpKind::ReadShared:
    case OpKind::WriteShared:
      return write_shared_transfer(frame, op);
    case OpKind::TmaLoad:
      return write_tma_load(frame, op);
    case OpKind::TmaStore:
      return op.as<AccessAttributes>().transfer.map ? write_tma_store(frame, op) : write_copy(frame, op);
    case OpKind::WritePiece:
      return write_piece(frame, op);
    case OpKind::SharedArray:
      return write_shared_array(frame, op);
    case OpKind::Map:
      return write_map(frame, op);
    case OpKind::PerThread:
      return write_per_thread(frame, op);
    case OpKind::Specialize:
      return write_roles(frame, op);
    case OpKind::ClusterSync:
      return out.line("sync_cluster();", op.as<Text>().text.empty() ? "" : "  // " + op.as<Text>().text);
    case OpKind::QueueAcquire:
    case OpKind::QueueCommit:
    case OpKind::QueueWait:
    case OpKind::QueueRelease:
      return write_queue_step(frame, op);
    case OpKind::Reduce:
    case OpKind::Scan:
    case OpKind::ReduceStep:
    case OpKind::ScanStep:
      return write_reduction(frame, op);
    case OpKind::Sum:
      return write_sum(frame, op);
    case OpKind::SetSlice:
      return write_set_slice(frame, op);
    case OpKind::Slide:
      return write_slide(frame, op);
    case OpKind::Shuffle:
      return write_shuffle(frame, op);
    case OpKind::Concatenate:
      return write_concatenation(frame, op);
    case OpKind::Sort:
      return op.as<Ordering>().key_bits ? write_radix_sort(frame, op) : write_sort(frame, op);
    case OpKind::Merge:
      return write_merge(frame, op);
    case OpKind::Permutation:
      return write_permutation(frame, op);
    case OpKind::GridSync:
      return out.line("sync_grid();");
    case OpKind::Mma:
      return write_mma(frame, op);
    case OpKind::TensorLoad:
      return write_tensor_load(frame, op);
    case OpKind::TensorStore:
      return write_tensor_store(frame, op);
    case OpKind::Pin:
      return frame.out.line("pin(", frame.initialize(op.result(), op.operand(0), op).name,
                            ");  // its tests are made again, to save registers");
    case OpKind::Pack:
      return write_pack(frame, op);
    case OpKind::PingPong:
      return write_ping_pong(frame, op);
    case OpKind::MmaWait:
      return write_mma_wait(frame, op);
    case OpKind::CopyCommit:
      return out.line("copy_commit();");
    case OpKind::CopyWait:
      return out.line("copy_wait<", op.as<Pending>().groups, ">();");
    case OpKind::StoreWait:
      if (op.as<Pending>().until_written) return out.line("if (lane == 0) tma_store_finish();");
      return out.line("if (lane == 0) tma_store_wait<", op.as<Pending>().groups, ">();");
    case OpKind::Barrier:
      return frame.barrier(op.as<Text>().text);
    case OpKind::WarpBarrier:
      return out.line("sync_warp();  // ", op.as<Text>().text);
    case OpKind::ProxyFence:
      return out.line("fence_async_proxy();");
    default:
      return shares_divisor(op) ? write_shared_division(frame, op) : void(write_pure(frame, op));
  }
}

}  // namespace

void write_assignments(Frame& frame, llvm::ArrayRef<Variable> targets, llvm::ArrayRef<Value*> like,
                       llvm::ArrayRef<Value*> sources) {
  const auto is_in_place = [&](size_t i) {
    return !frame.inlining.is_inlined(sources[i]) && frame.variable(sources[i]).name.text == targets[i].name.text;
  };
  llvm::StringSet<> changed;
  llvm::SmallVector<std::optional<Variable>> saved(targets.size());
  for (size_t i = 0; i < targets.size(); ++i) {
    if (is_in_place(i)) continue;
    const auto is_spoilt = [&](const Inlining::Read& read) {
      const std::string name = frame.variable(read.variable).name.text;
      return changed.contains(name) || (!read.is_pointwise && name == targets[i].name.text);
    };
    if (llvm::any_of(frame.inlining.reads(sources[i]), is_spoilt)) {
      saved[i] = frame.declare(register_type(like[i]), "next_" + targets[i].name.text, targets[i].size);
      frame.assign(*saved[i], like[i]->layout, sources[i]);
    }
    changed.insert(targets[i].name.text);
  }
  for (size_t i = 0; i < targets.size(); ++i) {
    if (!saved[i]) {
      frame.assign(targets[i], like[i]->layout, sources[i]);
      continue;
    }
    frame.repeat("r", targets[i].size, 1,
                 [&](const Index& r) { frame.out.line(targets[i][r], " = ", (*saved[i])[r], ";"); });
  }
}

void quote(Frame& frame, const Op& op) {
  // A statement that only gathers scalars for a later one is quoted if it names a tile.
  if (!frame.inlining.is_inlined(op) || (!op.result()->type.is_scalar() && op.result()->storage != Storage::Shared))
    frame.out.start_statement(op.location);
}

void write_block(Frame& frame, const Block& block) {
  for (Op* op = block.front(); op != block.yield();) {
    const llvm::SaveAndRestore<const Op*> writing(frame.present, op);
    const Op* last = op;
    frame.out.start_operation();
    quote(frame, *op);
    if (!frame.inlining.is_inlined(*op)) {
      const bool may_start_chain = op->is(OpKind::Elementwise) && !shares_divisor(*op);
      may_start_chain ? void(last = write_pure(frame, *op)) : write_op(frame, *op);
    }
    op = last->next();
  }
}

}  // namespace tile2cu::codegen
