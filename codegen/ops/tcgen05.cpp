// Products that one thread issues into tensor memory, and the ways of tiles to and from there.
#include <llvm/Support/MathExtras.h>

#include <numeric>

#include "codegen/ops/mma.h"
#include "codegen/statements.h"
#include "ir/analysis/effects.h"
#include "ir/roles.h"
#include "ir/tensor_memory.h"

namespace tile2cu::codegen {
namespace {

/// As in the runtime's TensorTile.
constexpr int64_t kBandRows = 64, kGroupWarps = kWarpgroupSize / kWarpSize;

Expr tile_of(Frame& frame, const Value* tile) {
  const std::string& name = frame.resources.buffers.at(&tensor_buffer_of(tile));
  return tile->op()->operands().empty() ? Expr(name) : Expr(cat(name, "[", frame.scalar(tile->op()->operand(0)), "]"));
}

/// Calls `move(columns, band, first column, first register)` for each band of the warp.
void for_each_band(Frame& frame, const Op& op,
                   llvm::function_ref<void(int64_t, const Expr&, const Expr&, const Index&)> move) {
  const auto& [layout, row_warps, column_warps, follows_barrier] = op.as<TensorTransfer>();
  const Shape& shape = op.operand(0)->shape();
  const int64_t groups = row_warps / kGroupWarps, bands = shape[0] / kBandRows / groups;
  const int64_t columns = shape[1] / column_warps, registers = layout.registers() / bands;
  const Index warp = frame.thread() / kWarpSize;
  const Index group = warp % row_warps / kGroupWarps, column = warp / row_warps % column_warps * columns;
  frame.repeat("m|mm", bands, 1,
               [&](const Index& m) { move(columns, (m * groups + group).print(), column.print(), m * registers); });
}

std::string form_of(const Op& op) {
  const auto& product = op.as<MmaAttributes>();
  if (is_scaled(op)) return scaled_types(op);
  const Element a = packed_element(op.operand(0)), b = op.operand(1)->element();
  const bool is_plain = product.forms[0].k_major && product.forms[1].k_major;
  const auto major = [&](int index) { return product.forms.at(index).k_major ? ", Major::k" : ", Major::mn"; };
  return cat(type_name(a), a == b && is_plain ? "" : ", " + type_name(b), is_plain ? "" : cat(major(0), major(1)));
}

Expr descriptor(Frame& frame, const Op& op, unsigned operand, const Coordinates& at) {
  const MatrixForm& form = op.as<MmaAttributes>().forms.at(operand);
  const Frame::Place place = frame.place(op.operand(operand), at);
  if (form.group_rows == MatrixForm().group_rows) return place.call(form.k_major ? "k_major" : "mn_major");
  return call(cat(place.tile, ".k_major"), {place.row.print(), place.column.print(), number(form.group_rows)});
}

/// Empty for true.
Expr adds_at(Frame& frame, const Op& op, const Index& k) {
  const Value* has_sum = accumulates(op);
  if (!has_sum) return {};
  if (k.is_zero()) return frame.scalar(has_sum);
  const Expr is_later = binary(k.print(), ">", "0");
  return integer_of(has_sum) == 0 ? is_later : binary(frame.scalar(has_sum), "||", is_later);
}

/// The columns of the open group's scales.
Expr scale_stage(Frame& frame, const Op& op) {
  return cat(tile_of(frame, op.operand(5)), "[", frame.resources.products.at(role_of(op)).groups, ".stage()]");
}

/// Those of the second operand lie behind those of the first.
int64_t first_scale_column(const Op& op, unsigned operand) { return operand == 3 ? 0 : scale_columns(*op.operand(3)); }

Expr scales_at(Frame& frame, const Op& op, unsigned operand, const Index& row, const Index& scale) {
  const Index column =
      scale / 4 * (op.operand(operand)->shape()[0] / kWarpSize) + row / kWarpSize + first_scale_column(op, operand);
  return call(cat(scale_stage(frame, op), ".scales"), {column.print(), (scale % 4).print()});
}

/// Each of four warps gives its lanes a copy.
void store_scales(Frame& frame, const Op& op) {
  frame.out.guarded(frame.team.warps > kGroupWarps ? "warp < 4" : "", [&] {
    for (const unsigned operand : {3U, 4U}) {
      const Shape& shape = op.operand(operand)->shape();
      const int64_t count = std::gcd<int64_t>(shape[1], 4), words = llvm::divideCeilSigned(shape[1], 4);
      const Variable all = frame.declare(Scalar::U32, buffer_of(op.operand(operand)).name + "_words",
                                         scale_columns(*op.operand(operand)));
      for (int64_t word = 0; word < words; ++word) {
        frame.repeat("row", shape[0], kWarpSize, [&](const Index& row) {
          const Expr first = frame.place(op.operand(operand), {row + frame.thread() % kWarpSize, 4 * word}).call("at");
          frame.out.line(all[row / kWarpSize + word * shape[0] / kWarpSize], " = read_scales<",
                         std::min<int64_t>(shape[1] - 4 * word, 4), count < 4 ? cat(", ", count) : "", ">(", first,
                         ");");
        });
      }
      frame.out.line(scale_stage(frame, op), ".store_scales<", all.size, ">(", first_scale_column(op, operand), ", ",
                     all.name, ");");
    }
    frame.out.line("tensor_wait_stores();");
    frame.out.line("tensor_fence_before();");
  });
}

void issue(Frame& frame, const Op& op) {
  const auto& product = op.as<MmaAttributes>();
  const Shape step = instruction_shape(op);
  const int64_t per_word = 4 / op.operand(1)->element().bytes();
  const std::string wrapper =
      cat(product.atom->wrapper, "<", step[0] * product.blocks, ", ", step[1], ", ", form_of(op), ">");
  const auto at = [&](unsigned operand, const Index& row, const Index& word) {
    return call(cat(tile_of(frame, op.operand(operand)), ".at"), {(row / kBandRows).print(), word.print()});
  };
  frame.repeat("m|mm", op.result()->shape()[0], step[0], [&](const Index& m) {
    frame.repeat("n|nn", op.result()->shape()[1], step[1], [&](const Index& n) {
      frame.repeat("k|kk", frame.length(op.operand(1), 0), product.atom->k, [&](const Index& k) {
        llvm::SmallVector<Expr> arguments{
            at(2, m, n), product.from_registers ? at(0, m, k / per_word) : descriptor(frame, op, 0, {m, k}),
            descriptor(frame, op, 1, {k, n})};
        if (is_scaled(op)) {
          const Index scale = k / product.atom->k * product.atom->scales();
          arguments.append({scales_at(frame, op, 3, m, scale), scales_at(frame, op, 4, n, scale)});
        }
        if (const Expr adds = adds_at(frame, op, k); !adds.empty()) arguments.push_back(adds);
        frame.out.line(call(wrapper, arguments), ";");
      });
    });
  });
}

/// Whether threads may have read or written tensor memory by the time of this product.
bool follows_threads(const Kernel& kernel, const Op& product) {
  if (is_scaled(product) || role_of(product) || kernel.schedule.persistent) return true;
  const Op* outermost = &product;
  while (outermost->parent()) outermost = outermost->parent();
  bool follows = false;
  walk(kernel.body, [&](Op& op) {
    const bool touches =
        op.is(OpKind::TensorLoad) || op.is(OpKind::TensorStore) || (op.is(OpKind::Mma) && is_scaled(op));
    follows |= touches && !outermost->is_before(*op.ancestor_in(&kernel.body));
  });
  return follows;
}

/// A wait covers all earlier stores.
bool is_followed_by_store(const Op& store) {
  const Op* next = store.next();
  while (is_pure(*next) && !next->is(OpKind::Yield) && !next->is(OpKind::Mma)) next = next->next();
  return next->is(OpKind::TensorStore);
}

}  // namespace

void write_elected_mma(Frame& frame, const Op& op) {
  if (frame.team.single_thread) return issue(frame, op);
  const std::string& groups = frame.resources.products.at(role_of(op)).groups;
  frame.out.line(groups, ".open();");
  if (is_scaled(op)) store_scales(frame, op);
  frame.barrier("the operands are whole, and the sums are free");
  frame.out.guarded("warp == 0 && elect_one()", [&] {
    if (follows_threads(frame.kernel, op)) frame.out.line("tensor_fence_after();");
    issue(frame, op);
    frame.out.line(groups, ".commit();");
  });
}

void write_product_wait(Frame& frame, const Op& op) {
  const std::string& groups = frame.resources.products.at(role_of(op)).groups;
  if (frame.team.single_thread) {
    frame.out.line(groups, ".open();");
    frame.out.line(groups, ".commit();  // no block leaves with signals under way");
  }
  frame.out.line(groups, ".wait<", op.as<Pending>().groups, ">();");
}

void write_tensor_load(Frame& frame, const Op& op) {
  const Variable sums = frame.declare(op.result());
  const auto load = [&] {
    for_each_band(frame, op, [&](int64_t columns, const Expr& band, const Expr& column, const Index& first) {
      frame.out.line(
          call(cat(tile_of(frame, op.operand(0)), ".load<", columns, ">"), {sums.address(first), band, column}), ";");
    });
    frame.out.line("tensor_wait_loads();");
    frame.out.line("pin(", sums.name, ");");
  };
  if (op.operands().size() == 1) return load();
  frame.out.if_else(frame.scalar(op.operand(1)), load, [&] {
    frame.repeat("r", sums.size, 1, [&](const Index& r) { frame.out.line(sums[r], " = 0.0f;"); });
  });
}

void write_tensor_store(Frame& frame, const Op& op) {
  const auto& transfer = op.as<TensorTransfer>();
  const Variable registers = frame.in_registers(op.operand(1), transfer.layout, name_for(op.operand(1)));
  if (transfer.follows_barrier) {
    frame.out.line("tensor_fence_before();");
    frame.barrier("other warps are done with these columns");
    frame.out.line("tensor_fence_after();");
  }
  for_each_band(frame, op, [&](int64_t columns, const Expr& band, const Expr& column, const Index& first) {
    frame.out.line(
        call(cat(tile_of(frame, op.operand(0)), ".store<", columns, ">"), {band, column, registers.address(first)}),
        ";");
  });
  if (!is_followed_by_store(op)) frame.out.line("tensor_wait_stores();");
}

void write_tensor_signal(Frame& frame, const Op& step, const Expr& barrier) {
  const Queue& queue = *step.as<QueueRef>().queue;
  if (!frame.team.single_thread) {
    const bool is_unread = is_released_unread(*step.operand(0)->op());
    if (!is_unread) frame.out.line("tensor_fence_before();");
    frame.out.line("sync_warp();  // all lanes have ", is_unread ? "seen the stage" : "taken the sums");
    return frame.out.guarded("lane == 0",
                             [&] { frame.out.line(barrier, queue.is_joint ? ".arrive_in_block(0);" : ".arrive();"); });
  }
  const char* reason =
      step.is(OpKind::QueueCommit) ? "  // once the sums are whole" : "  // once the products have read the stage";
  frame.out.line(queue.is_joint ? call("tensor_commit<2>", {barrier, "0b11"}) : call("tensor_commit", {barrier}), ";",
                 reason);
  if (queue.is_paired)
    frame.out.line(call("tensor_commit", {barrier, binary("1", "<<", frame.scalar(step.operand(1)))}), ";");
}

}  // namespace tile2cu::codegen
