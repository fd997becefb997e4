// Products by the threads' own arithmetic.
#include "codegen/ops/mma.h"

namespace tile2cu::codegen {
namespace {

class ThreadMma {
 public:
  ThreadMma(Frame& frame, const Op& op)
      : frame_(frame),
        out_(frame.out),
        op_(op),
        product_(op.as<MmaAttributes>()),
        layout_(op.result()->layout),
        depth_(op.operand(0)->shape().back()),
        sum_(frame.initialize(op.result(), op.operand(2), op)) {}

  void write() {
    constexpr int64_t kUnrolledTerms = 256;
    const int64_t step = std::max(product_.forms[0].vector, product_.forms[1].vector);
    const std::string name = out_.name("k|kk");
    out_.line("#pragma unroll ", 4 * step * layout_.registers() <= kUnrolledTerms ? 4 : 1);
    out_.block(cat("for (int ", name, " = 0; ", name, " < ",
                   frame_.length(op_.operand(0), op_.operand(0)->type.rank() - 1).text, "; ",
                   step == 1 ? "++" + name : cat(name, " += ", step), ")"),
               [&] { add_terms(Index::counter(name, depth_, step), step); });
    out_.release(name);
  }

 private:
  /// The part of an operand that a thread's sums need: one element for each of their rows, or columns.
  Layout needed_of(unsigned operand) const {
    return layout_.without_digits(layout_.rank() - 1 - static_cast<int>(operand));
  }

  static Coordinates in_operand(unsigned operand, Coordinates at, const Index& k) {
    at[at.size() - 1 - operand] = k;
    return at;
  }

  Variable read_vectors(unsigned operand, const Index& k) {
    const Value* tile = op_.operand(operand);
    const int64_t vector = product_.forms.at(operand).vector;
    const Layout needed = needed_of(operand);
    const Variable values =
        frame_.declare(tile->element(), buffer_of(tile).name + "_values", needed.registers() * vector);
    frame_.repeat("r", needed.registers(), 1, [&](const Index& r) {
      const Coordinates at = frame_.coordinates(needed, r);
      const Expr source = frame_.place(tile, in_operand(operand, at, k)).call("at");
      out_.guarded(Frame::is_inside(needed, op_.result()->shape(), at),
                   [&] { out_.line(call(cat("load<", vector, ">"), {values.address(r * vector), source}), ";"); });
    });
    return values;
  }

  /// Adds the terms from `k` to below `k + step`.
  void add_terms(const Index& k, int64_t step) {
    std::array<std::optional<Variable>, 2> vectors;
    for (const unsigned operand : {0, 1}) {
      if (product_.forms.at(operand).vector > 1) vectors.at(operand) = read_vectors(operand, k);
    }
    frame_.repeat("e", step, 1, [&](const Index& e) {
      frame_.repeat("r", sum_.size, 1, [&](const Index& r) {
        const Coordinates at = frame_.coordinates(layout_, r);
        const auto factor = [&](unsigned operand) {
          const Value* tile = op_.operand(operand);
          const auto& held = vectors.at(operand);
          return cast(held ? (*held)[register_at(needed_of(operand), at) * step + e]
                           : frame_.element(tile, in_operand(operand, at, k + e)),
                      tile->element(), op_.result()->element());
        };
        const Expr left = factor(0), right = factor(1);
        const Expr term = product_.may_fuse ? binary(left, "*", right) : call("mul<Rounding::unfused>", {left, right});
        out_.guarded(Frame::is_inside(layout_, op_.result()->shape(), at),
                     [&] { out_.line(sum_[r], " += ", term, ";"); });
      });
    });
  }

  Frame& frame_;
  Writer& out_;
  const Op& op_;
  const MmaAttributes& product_;
  const Layout& layout_;
  const int64_t depth_;
  const Variable sum_;
};

}  // namespace

void write_thread_mma(Frame& frame, const Op& op) { ThreadMma(frame, op).write(); }

}  // namespace tile2cu::codegen
