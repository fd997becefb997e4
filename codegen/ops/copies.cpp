// Copies from global to shared memory by threads, plain or by cp.async.
#include <llvm/Support/MathExtras.h>

#include "codegen/ops/sites.h"
#include "codegen/statements.h"
#include "ir/analysis/effects.h"

namespace tile2cu::codegen {
namespace {

class CopyWriter : Locator {
 public:
  using Locator::Locator;

  void write() {
    if (transfer_.is_cut) return copy_unaligned();
    if (is_uneven()) return copy_flat();
    out_.guarded(frame_.is_owner(transfer_.layout), [&] {
      frame_.repeat("r", transfer_.layout.registers(), transfer_.vector, [&](const Index& r) {
        const Coordinates at = frame_.coordinates(transfer_.layout, r);
        // Padding has no place in the buffer. What lies outside the array has one, and is filled.
        out_.guarded(Frame::is_inside(transfer_.layout, attributes_.shape, at), [&] { copy(at); });
      });
    });
  }

 private:
  void copy(const Coordinates& at) {
    const Site site = locate(at);
    const Frame::Place place = frame_.place(access_.shared, at);
    if (op_.is(OpKind::Copy) && transfer_.vector == 1) return out_.line(place.element(), " = ", loaded(site), ";");
    if (op_.is(OpKind::Copy)) {
      const Variable vector = frame_.declare(access_.element(), "vector", transfer_.vector);
      load(vector, 0, site);
      return out_.line(call(cat("store<", transfer_.vector, ">"), {place.call("at"), vector.name}), ";");
    }
    const int size = access_.element().bytes();
    const Expr bytes = number(transfer_.vector * size);
    llvm::SmallVector<Expr> arguments{place.call("at"), site.address};
    const Expr whole = site.count.empty()
                           ? bytes
                           : binary(call("clamp_count", {site.count, number(transfer_.vector)}), "*", number(size));
    if (!site.inside.empty() || !site.count.empty())
      arguments.push_back(site.inside.empty() ? whole : conditional(site.inside, whole, "0"));
    out_.line(call(cat("copy_async<", bytes, ">"), arguments), ";");
  }

  /// Whether a copy is better dealt out vector by vector than by its layout, which nothing in registers ties it to.
  bool is_uneven() const {
    // nvcc keeps the address of each unrolled copy in registers.
    const int64_t most_unrolled = transfer_.vector > 1 ? 16 : 8;
    const Layout& layout = transfer_.layout;
    return !has_held_operand(op_) &&
           (layout.registers() * frame_.team.warps * kWarpSize != product(attributes_.shape) ||
            layout.registers() / transfer_.vector > most_unrolled);
  }

  /// The vectors along each axis. The last of a row may reach into the buffer's padding.
  Shape vector_counts() const {
    Shape counts = attributes_.shape;
    if (transfer_.axis >= 0) counts[transfer_.axis] = llvm::divideCeilSigned(counts[transfer_.axis], transfer_.vector);
    return counts;
  }

  Coordinates start_of_vector(Index number) const {
    const Shape counts = vector_counts();
    Coordinates at(counts.size());
    const auto take = [&](int axis, int64_t step) {
      at[axis] = number % counts[axis] * step;
      number = number / counts[axis];
    };
    if (transfer_.axis >= 0) take(transfer_.axis, transfer_.vector);
    for (int axis = static_cast<int>(at.size()) - 1; axis >= 0; --axis) {
      if (axis != transfer_.axis) take(axis, 1);
    }
    return at;
  }

  /// The loads of a plain copy start together if they are unrolled. Beside a loop's tiles there are few registers for
  /// the addresses of a gather.
  int rounds_at_a_time() const {
    if (!op_.is(OpKind::Copy)) return 2;
    if (transfer_.vector > 1) return 4;
    return !access_.offsets ? 16 : enclosing_loop(op_) ? 4 : 48;
  }

  int64_t thread_count() const { return int64_t{frame_.team.warps} * kWarpSize; }

  /// The number of this thread's vector in the round that starts at `first`.
  Index own_vector(const Index& first) {
    const int64_t vectors = product(vector_counts());
    const Index own = first + frame_.thread();
    return llvm::isPowerOf2_64(vectors) ? own
                                        : Index::counter(out_.declare(Scalar::I32, "i|e", own.print()).text, vectors);
  }

  void copy_vectors() {
    const int64_t vectors = product(vector_counts()), threads = thread_count();
    const int64_t whole = vectors / threads * threads;
    const auto copy_from = [&](const Index& first) { copy(start_of_vector(own_vector(first))); };
    frame_.repeat("first", whole, threads, copy_from, 0, std::min<int>(rounds_at_a_time(), whole / threads));
    if (whole < vectors) out_.guarded(binary("thread", "<", number(vectors - whole)), [&] { copy_from(whole); });
  }

  /// All the loads of a batch come before its first store, or ptxas would wait for each on its own.
  void copy_unaligned_vectors() {
    constexpr int64_t kLongestBatch = 6;
    const int64_t vectors = product(vector_counts()), threads = thread_count();
    const int64_t rounds = llvm::divideCeilSigned(vectors, threads),
                  batches = llvm::divideCeilSigned(rounds, kLongestBatch);
    const int64_t batch = llvm::divideCeilSigned(rounds, batches), step = batch * threads;
    const auto copy_batch = [&](const Index& first) {
      const Variable held{out_.name("unaligned"), batch};
      out_.line("UnalignedVector<", type_name(access_.element()), "> ", held.name,
                batch > 1 ? cat("[", batch, "]") : "", ";");
      const auto for_each_round = [&](llvm::function_ref<void(const Expr&, const Index&, const Expr&)> body) {
        frame_.repeat("round", batch, 1, [&](const Index& round) {
          const Index start = first + round * threads;
          body(held[round], start,
               vectors % step == 0 ? Expr() : binary((start + frame_.thread()).print(), "<", number(vectors)));
        });
      };
      for_each_round([&](const Expr& vector, const Index& start, const Expr& exists) {
        const Site site = locate(start_of_vector(own_vector(start)));
        llvm::SmallVector<Expr> arguments{vector, site.address};
        if (const Expr inside = both(exists, site.inside); !inside.empty()) arguments.append({inside, pad()});
        out_.line(call("load_unaligned", arguments), ";");
      });
      for_each_round([&](const Expr& vector, const Index& start, const Expr& exists) {
        out_.guarded(exists, [&] {
          const Frame::Place place = frame_.place(access_.shared, start_of_vector(own_vector(start)));
          out_.line(call("store_realigned", {place.call("at"), vector}), ";");
        });
      });
    };
    frame_.repeat("first", batches * step, step, copy_batch, 0, 1);
  }

  void copy_unaligned() {
    CopyWriter wide = *this;
    const int64_t vector = wide.transfer_.vector = 16 / access_.element().bytes();
    Dimension& row = *dimension_along(wide.access_, transfer_.axis);
    const auto [start, is_wide] = position(row, Coordinates(attributes_.shape.size()));
    const auto from_start = [&](int64_t distance) {
      return binary(is_wide ? start : call("int64_t", {start}), distance < 0 ? "-" : "+", number(std::abs(distance)));
    };
    const Expr has_margins = both(
        row.first ? binary(from_start(-vector), ">=", bound(row.first, true)) : binary(start, ">=", number(vector)),
        binary(from_start((wide.vector_counts()[row.axis] + 1) * vector),
               "<=", bound(row.end ? row.end : row.extent, true)));
    row.first = row.end = nullptr;
    out_.if_else(has_margins, [&] { wide.copy_unaligned_vectors(); }, [&] { copy_vectors(); });
  }

  void copy_flat() {
    const Expr interior = is_interior();
    if (interior.empty()) return copy_vectors();
    CopyWriter unchecked = *this;
    unchecked.drop_bounds();
    out_.if_else(interior, [&] { unchecked.copy_vectors(); }, [&] { copy_vectors(); });
  }
};

}  // namespace

void write_copy(Frame& frame, const Op& op) { CopyWriter(frame, op).write(); }

}  // namespace tile2cu::codegen
