// Copies by threads: from global to shared memory, plain or by cp.async, and back where a TMA store has no map.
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
    if (op_.is(OpKind::TmaStore)) return copy_piece_out();
    if (transfer_.is_flat)
      return transfer_.is_rounded || (transfer_.vector > 1 && access_.has_border()) ? copy_in_batches()
                                                                                    : copy_vectors();
    out_.guarded(frame_.is_owner(transfer_.layout), [&] {
      if (loads_first()) return copy_through_registers();
      for_each_own_vector([&](const Index&, const Coordinates& at) { copy(at); });
    });
  }

 private:
  void for_each_own_vector(llvm::function_ref<void(const Index&, const Coordinates&)> body) {
    frame_.repeat("r", transfer_.layout.registers(), transfer_.vector, [&](const Index& r) {
      const Coordinates at = frame_.coordinates(transfer_.layout, r);
      // Padding has no place in the buffer. What lies outside the array has one, and is filled.
      out_.guarded(Frame::is_inside(transfer_.layout, attributes_.shape, at), [&] { body(r, at); });
    });
  }

  /// A vector that may be cut short is loaded by branches, across which ptxas starts no other load.
  bool loads_first() const {
    constexpr int64_t kMostBytes = 128;
    const int64_t held = transfer_.layout.registers();
    return op_.is(OpKind::Copy) && transfer_.vector > 1 && held > transfer_.vector && !enclosing_loop(op_) &&
           held * access_.element().bytes() <= kMostBytes &&
           llvm::any_of(access_.dimensions, [](const Dimension& dimension) { return dimension.extent != nullptr; });
  }

  void copy_through_registers() {
    const Variable held = frame_.declare(access_.element(), "vectors", transfer_.layout.registers());
    for_each_own_vector([&](const Index& r, const Coordinates& at) { load(held, r, locate(at)); });
    for_each_own_vector([&](const Index& r, const Coordinates& at) {
      out_.line(
          call(cat("store<", transfer_.vector, ">"), {frame_.place(access_.shared, at).call("at"), held.address(r)}),
          ";");
    });
  }

  void copy(const Coordinates& at) {
    const Site site = locate(at);
    const Frame::Place place = frame_.place(access_.shared, at);
    if (op_.is(OpKind::Copy) && transfer_.vector == 1) return out_.line(place.element(), " = ", loaded(site), ";");
    if (op_.is(OpKind::Copy)) {
      const Variable vector = frame_.declare(access_.element(), "vector", transfer_.vector);
      load(vector, 0, site);
      return out_.line(call(cat("store<", transfer_.vector, ">"), {place.call("at"), vector.name}), ";");
    }
    if (transfer_.is_cut) {
      return out_.line(
          call(cat("copy_async_cut<", transfer_.vector, ">"), cut_arguments(place.call("at"), site.address, site)),
          ";");
    }
    const int size = access_.element().bytes();
    const Expr bytes = number(transfer_.vector * size);
    llvm::SmallVector<Expr> arguments{place.call("at"), site.address};
    const Expr whole = site.count.empty()
                           ? bytes
                           : binary(call("clamp_count", {site.count, number(transfer_.vector)}), "*", number(size));
    if (!site.inside.empty() || !site.count.empty())
      arguments.push_back(site.inside.empty() ? whole : conditional(site.inside, whole, "0"));
    out_.line(call(cat("copy_async<", transfer_.vector * size, ">"), arguments), ";");
  }

  /// A warp's lanes store neighbouring elements of its rows. What that costs is the sectors that each instruction
  /// touches, and the ends of cut vectors in rows this short would double them.
  void copy_piece_out() {
    const Buffer& buffer = buffer_of(access_.shared);
    const CopyAtom& atom = *frame_.kernel.target().copy_atom(MemorySpace::Registers, MemorySpace::Shared);
    const int row_axis = row_axis_of(transfer_.layout, atom.fragment, transfer_.axis);
    const auto copy_element = [&](const Index& row, const Index& column) {
      Coordinates at = frame_.coordinates(transfer_.layout, frame_.index(access_.piece) * piece_registers(buffer));
      for (Index& coordinate : at) coordinate = coordinate.without_lanes();
      at[row_axis] = at[row_axis] + row;
      at[transfer_.axis] = at[transfer_.axis] + column;
      const Site site = locate(at);
      const Expr exists =
          buffer.columns() % kWarpSize == 0 ? Expr() : binary(column.print(), "<", number(buffer.columns()));
      const Frame::Place place =
          frame_.place(access_.shared, {frame_.thread() / kWarpSize * kWarpTileRows + row, column});
      out_.guarded(both(exists, site.inside), [&] {
        if (attributes_.atomic != AtomicKind::Add) return out_.line(site.element, " = ", place.element(), ";");
        out_.line(call("atomic_add<Order::relaxed, Scope::device>", {site.address, place.element()}), ";");
      });
    };
    const auto copy_row = [&](const Index& row) {
      frame_.repeat("first", llvm::divideCeilSigned(buffer.columns(), kWarpSize) * kWarpSize, kWarpSize,
                    [&](const Index& first) { copy_element(row, first + frame_.thread() % kWarpSize); });
    };
    frame_.repeat("r", kWarpTileRows, 1, copy_row, 0, 8);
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
  void copy_in_batches() {
    const int64_t vectors = product(vector_counts()), threads = thread_count();
    // A loop waits for each batch in every iteration, and up to 256 threads have the registers for a longer one.
    const int64_t longest =
        transfer_.is_rounded && enclosing_loop(op_) && frame_.kernel.schedule.threads() <= 256 ? 8 : 6;
    const int64_t rounds = llvm::divideCeilSigned(vectors, threads), batches = llvm::divideCeilSigned(rounds, longest);
    const int64_t batch = llvm::divideCeilSigned(rounds, batches), step = batch * threads;
    const auto copy_batch = [&](const Index& first) {
      const bool realigns = transfer_.is_rounded;
      const Variable held{out_.name(realigns ? "unaligned" : "vectors"), realigns ? batch : batch * transfer_.vector};
      const std::string type = type_name(access_.element());
      out_.line(realigns ? cat("UnalignedVector<", type, ">") : type, " ", held.name,
                held.size > 1 ? cat("[", held.size, "]") : "", ";");
      const auto for_each_round = [&](llvm::function_ref<void(const Index&, const Index&, const Expr&)> body) {
        frame_.repeat("round", batch, 1, [&](const Index& round) {
          const Index start = first + round * threads;
          body(round, start,
               vectors % step == 0 ? Expr() : binary((start + frame_.thread()).print(), "<", number(vectors)));
        });
      };
      for_each_round([&](const Index& round, const Index& start, const Expr& exists) {
        Site site = locate(start_of_vector(own_vector(start)));
        site.inside = both(exists, site.inside);
        if (!realigns) return load(held, round * transfer_.vector, site);
        llvm::SmallVector<Expr> arguments{held[round], site.address};
        if (!site.inside.empty()) arguments.append({site.inside, pad()});
        out_.line(call("load_unaligned", arguments), ";");
      });
      for_each_round([&](const Index& round, const Index& start, const Expr& exists) {
        out_.guarded(exists, [&] {
          const Frame::Place place = frame_.place(access_.shared, start_of_vector(own_vector(start)));
          out_.line(realigns ? call("store_realigned", {place.call("at"), held[round]})
                             : call(cat("store<", transfer_.vector, ">"),
                                    {place.call("at"), held.address(round * transfer_.vector)}),
                    ";");
        });
      });
    };
    frame_.repeat("first", batches * step, step, copy_batch, 0, 1);
  }
};

}  // namespace

void write_copy(Frame& frame, const Op& op) { CopyWriter(frame, op).write(); }

}  // namespace tile2cu::codegen
