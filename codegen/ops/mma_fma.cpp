// Products by the threads' own arithmetic: FMA, or an instruction for a few terms such as dp4a. A thread reads the
// elements for the rows and for the columns of its sums once, and multiplies them all with one another.
#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "codegen/ops/mma.h"
#include "ir/analysis/effects.h"
#include "ir/mma_groups.h"

namespace tile2cu::codegen {
namespace {

class ThreadMma {
 public:
  /// `continues`: it adds to the sums of an earlier product of its group, in the same loop.
  ThreadMma(Frame& frame, const Op& op, bool continues)
      : frame_(frame),
        out_(frame.out),
        op_(op),
        product_(op.as<MmaAttributes>()),
        atom_(*product_.atom),
        layout_(op.result()->layout),
        sum_(continues ? frame.variable(op.operand(2)) : frame.initialize(op.result(), op.operand(2), op)),
        parts_{part_of(0), part_of(1)} {
    if (continues) frame.bind(op.result(), sum_);
  }

  /// One loop over K for all. nvcc merges the reads of the operand that they share.
  static void write(Frame& frame, llvm::MutableArrayRef<ThreadMma> group) {
    // Unrolling lets reads run ahead of the arithmetic. Outside a loop, more resident blocks make better use of the
    // registers that this takes.
    constexpr int64_t kUnrolledSteps = 4;
    const Op& op = group.front().op_;
    const int64_t most_instructions = enclosing_loop(op) ? 2048 : 256, depth = op.operand(0)->shape().back();
    int64_t step = atom_of(op).k, sums = 0;
    for (const ThreadMma& each : group) {
      step = std::max({step, each.run_along_k(0), each.run_along_k(1)});
      sums += each.sum_.size;
    }
    const std::string name = frame.out.name("k|kk");
    frame.out.line("#pragma unroll ",
                   kUnrolledSteps * step / atom_of(op).k * sums <= most_instructions ? kUnrolledSteps : 1);
    frame.out.block(
        cat("for (int ", name, " = 0; ", name, " < ", frame.length(op.operand(0), op.operand(0)->type.rank() - 1).text,
            "; ", step == 1 ? "++" + name : cat(name, " += ", step), ")"),
        [&] {
          for (ThreadMma& each : group) each.add_terms(Index::counter(name, depth, step), step);
        });
    frame.out.release(name);
  }

 private:
  /// Elements of an operand in registers: that of row or column `i` and term `t` is at `i * pitch + t * term_pitch`.
  struct Held {
    Variable values;
    int64_t pitch = 1, term_pitch = 1;
    Index first = 0;
  };
  using Operands = std::array<std::optional<Held>, 2>;

  int64_t run_along_k(unsigned operand) const {
    const MatrixForm& form = product_.forms.at(operand);
    return form.k_major ? form.vector : 1;
  }

  /// The part of an operand that a thread's sums need: one element for each of their rows, or columns.
  Layout needed_of(unsigned operand) const {
    return layout_.without_digits(layout_.rank() - 1 - static_cast<int>(operand));
  }

  static Coordinates in_operand(unsigned operand, Coordinates at, const Index& k) {
    at[at.size() - 1 - operand] = k;
    return at;
  }

  OperandPart part_of(unsigned operand) const {
    return {frame_, op_.operand(operand), in_operand(operand, frame_.coordinates(needed_of(operand), 0), 0),
            product_.forms.at(operand).member};
  }

  Variable declare_values(unsigned operand, int64_t terms) {
    const Value* tile = op_.operand(operand);
    return frame_.declare(tile->element(), buffer_of(tile).name + "_values", needed_of(operand).registers() * terms);
  }

  /// One vector, from the thread's row or column `r` and the term `k` on.
  void read(unsigned operand, const Index& r, const Index& k, const Variable& values, const Index& first) {
    const Layout needed = needed_of(operand);
    const MatrixForm& form = product_.forms.at(operand);
    const Coordinates at = frame_.coordinates(needed, r);
    const Coordinates from = in_operand(operand, at, k);
    out_.guarded(Frame::is_inside(needed, op_.result()->shape(), at), [&] {
      if (form.vector == 1) return out_.line(values[first], " = ", parts_.at(operand).element(from), ";");
      const std::string function = form.members > 1
                                       ? cat("load_member<", form.vector, ", ", form.members, ", ", form.member, ">")
                                       : cat("load<", form.vector, ">");
      out_.line(call(function, {values.address(first), parts_.at(operand).address(from)}), ";");
    });
  }

  Held read_along_k(unsigned operand, const Index& k) {
    const int64_t vector = run_along_k(operand);
    const Variable values = declare_values(operand, vector);
    frame_.repeat("r", values.size / vector, 1, [&](const Index& r) { read(operand, r, k, values, r * vector); });
    return {values, vector, 1};
  }

  /// The terms of one instruction.
  Held read_across_k(unsigned operand, const Index& k) {
    const Variable values = declare_values(operand, atom_.k);
    const int64_t count = values.size / atom_.k;
    frame_.repeat("t", atom_.k, 1, [&](const Index& t) {
      frame_.repeat("r", count, product_.forms.at(operand).vector,
                    [&](const Index& r) { read(operand, r, k + t, values, t * count + r); });
    });
    return {values, 1, count};
  }

  /// Adds the terms from `k` to below `k + step`.
  void add_terms(const Index& k, int64_t step) {
    Operands along;
    for (const unsigned operand : {0, 1}) {
      if (run_along_k(operand) > 1) along.at(operand) = read_along_k(operand, k);
    }
    frame_.repeat("e", step, atom_.k, [&](const Index& e) {
      Operands held = along;
      for (const unsigned operand : {0, 1}) {
        if (held.at(operand)) {
          held.at(operand)->first = e;
        } else if (product_.forms.at(operand).vector > 1 || atom_.k > 1) {
          held.at(operand) = read_across_k(operand, k + e);
        }
      }
      for_each_sum([&](const Index& r) { update(r, held, k + e); });
    });
  }

  void for_each_sum(llvm::function_ref<void(const Index&)> body) {
    const int64_t columns = layout_.extent(layout_.rank() - 1, Owner::Register);
    if (atom_.k > 1 || columns == 1 || columns == sum_.size || op_.result()->element() != Scalar::F32)
      return frame_.repeat("r", sum_.size, 1, body);
    frame_.repeat("i", sum_.size, 1, [&](const Index& i) {
      const std::string r = out_.name("r");
      out_.define("const int", r, call(cat("serpentine<", columns, ">"), {i.print()}));
      body(Index::counter(r, sum_.size, 1));
      out_.release(r);
    });
  }

  void update(const Index& r, const Operands& held, const Index& k) {
    const Coordinates at = frame_.coordinates(layout_, r);
    const auto position = [&](unsigned operand) {
      return register_at(needed_of(operand), at) * held.at(operand)->pitch + held.at(operand)->first;
    };
    const auto factor = [&](unsigned operand) {
      const Value* tile = op_.operand(operand);
      return cast(held.at(operand) ? held.at(operand)->values[position(operand)]
                                   : parts_.at(operand).element(in_operand(operand, at, k)),
                  tile->element(), op_.result()->element());
    };
    Expr statement;
    if (atom_.k > 1) {
      const int64_t left = held[0]->term_pitch, right = held[1]->term_pitch;
      statement = call(cat(atom_.wrapper, left * right > 1 ? cat("<", left, ", ", right, ">") : ""),
                       {sum_[r], held[0]->values.address(position(0)), held[1]->values.address(position(1))});
    } else {
      const Expr left = factor(0), right = factor(1);
      statement = cat(sum_[r], product_.subtracts ? " -= " : " += ",
                      product_.may_fuse ? binary(left, "*", right) : call("mul<Rounding::unfused>", {left, right}));
    }
    out_.guarded(Frame::is_inside(layout_, op_.result()->shape(), at), [&] { out_.line(statement, ";"); });
  }

  Frame& frame_;
  Writer& out_;
  const Op& op_;
  const MmaAttributes& product_;
  const MmaAtom& atom_;
  const Layout& layout_;
  const Variable sum_;
  const std::array<OperandPart, 2> parts_;
};

}  // namespace

void write_thread_mma(Frame& frame, const Op& op) {
  const auto products = mma_group_of(*op.result()->op());
  if (&op != products.back()) return;
  llvm::SmallVector<ThreadMma, 1> group;
  for (const Op* product : products)
    group.emplace_back(frame, *product, llvm::is_contained(products, product->operand(2)->op()));
  ThreadMma::write(frame, group);
}

}  // namespace tile2cu::codegen
