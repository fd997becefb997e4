// Each thread sorts its own keys by odd-even merges. Sorted runs are then merged in pairs, the bitonic way: one run is
// compared with the mirror image of the other, and the halves that this gives are cleaned at halving distances. Once
// runs are as long as the result, only the lesser half is kept.
#include "codegen/ops/network.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/bit.h>

namespace tile2cu::codegen {
namespace {

/// `value op amount`, folded if the value is a number.
Expr folded(const Expr& value, char operation, int64_t amount) {
  int64_t known = 0;
  if (llvm::StringRef(value.text).getAsInteger(10, known)) return binary(value, {&operation, 1}, number(amount));
  return number(operation == '/' ? known / amount : operation == '+' ? known + amount : known - amount);
}

class NetworkWriter {
 public:
  NetworkWriter(Frame& frame, const Network& network)
      : frame_(frame), out_(frame.out), network_(network), keys_(network.keys), held_(network.held()) {}

  void write() {
    if (held_ > 1) out_.line("// Each thread sorts ", held_ < keys_.size ? "runs of " : "its ", held_, " keys.");
    sort_runs(keys_.size, held_);
    if (held_ < keys_.size) fold_runs();
    const int64_t span = network_.span();
    merge_threads(2, std::min<int64_t>(span, kWarpSize));
    merge_threads(2 * int64_t{kWarpSize}, span);
    merge_threads(2 * span, std::min<int64_t>(network_.threads, kWarpSize));
    merge_threads(2 * std::max<int64_t>(span, kWarpSize), network_.threads);
  }

 private:
  using Body = llvm::function_ref<void(const Expr&)>;

  /// Beyond these, nvcc takes minutes and the keys spill anyway; and copies of a merge crowd the instruction cache.
  static constexpr int64_t kMostInRegisters = 128, kMostForCopiedMerges = 8;

  void loop(llvm::StringRef wish, const Expr& first, llvm::StringRef condition, llvm::StringRef step, bool unrolls,
            Body body) {
    const std::string name = out_.name(wish);
    out_.line("#pragma unroll", unrolls ? "" : " 1");
    out_.block(cat("for (int ", name, " = ", first, "; ", name, " ", condition, "; ", name, " ", step, ")"),
               [&] { body(name); });
    out_.release(name);
  }

  void doubling(llvm::StringRef wish, int64_t first, int64_t last, bool unrolls, Body body) {
    if (first == last) return body(number(first));
    if (first < last) loop(wish, number(first), cat("<= ", last), "*= 2", unrolls, body);
  }

  void halving(const Expr& first, int64_t last, bool unrolls, Body body) {
    int64_t known = INT64_MAX;
    llvm::StringRef(first.text).getAsInteger(10, known);
    if (known == last) return body(first);
    if (known > last) loop("distance", first, cat(">= ", last), "/= 2", unrolls, body);
  }

  bool unrolls_registers() const { return keys_.size <= kMostInRegisters; }
  bool unrolls_threads() const { return held_ <= kMostForCopiedMerges; }

  void for_each_key(int64_t count, llvm::function_ref<void(const Index&)> body) {
    frame_.repeat("r", count, 1, body, 0, !unrolls_registers());
  }

  Index mirrored(const Index& r, int64_t last) const {
    return r.is_zero() ? Index(last) : Index::opaque(binary(number(last), "-", r.print()));
  }

  void compare(const Expr& condition, const Index& r, const Expr& distance) {
    out_.guarded(condition, [&] {
      out_.line(call("compare_exchange", {keys_[r], keys_[Index::opaque(plus(r.print(), distance))]}), ";");
    });
  }

  /// Sorts each `length` neighbours among the first `count` registers.
  void sort_runs(int64_t count, int64_t length) {
    if (length == 2) return frame_.repeat("r", count, 2, [&](const Index& r) { compare({}, r, "1"); });
    doubling("run", 1, static_cast<int64_t>(llvm::bit_ceil<uint64_t>(length)) / 2, unrolls_registers(),
             [&](const Expr& run) {
               halving(run, 1, unrolls_registers(), [&](const Expr& distance) {
                 for_each_key(count, [&](const Index& r) {
                   compare(call("is_odd_even_pair", {(r % length).print(), distance, run, number(length)}), r,
                           distance);
                 });
               });
             });
  }

  /// Sorts a thread's keys when they are bitonic.
  void clean_registers() {
    if (held_ == 2) return compare({}, 0, "1");
    const int64_t odd = held_ >> llvm::countr_zero<uint64_t>(held_);
    halving(number(held_ / 2), odd, unrolls_registers(), [&](const Expr& distance) {
      for_each_key(held_, [&](const Index& r) {
        compare(binary(binary(binary(r.print(), "/", distance), "%", "2"), "==", "0"), r, distance);
      });
    });
    sort_runs(held_, odd);
  }

  void fold_runs() {
    out_.line("// The first run takes in the others, and keeps its length.");
    frame_.repeat(
        "first", keys_.size, held_,
        [&](const Index& first) {
          for_each_key(held_, [&](const Index& r) {
            out_.line(keys_[r], " = ", call("min_or_max", {keys_[r], keys_[first + mirrored(r, held_ - 1)]}), ";");
          });
          clean_registers();
        },
        held_, !unrolls_registers());
  }

  Expr cell(const Index& r, const Expr& column) const {
    const auto parts = llvm::map_to_vector<2>(network_.exchange, [&](const Buffer* buffer) {
      return Frame::Place{frame_.member(*buffer), r, Index::opaque(column)}.element();
    });
    return parts.size() == 1 ? parts[0] : Expr(cat(network_.type, "{", list(parts), "}"));
  }

  /// Gives the thread's column.
  Expr publish_keys() {
    const std::string& name = frame_.resources.buffers.at(network_.exchange.front());
    const Index column = frame_.thread() % network_.exchange.front()->columns();
    frame_.barrier(name + " has been read");
    out_.guarded(network_.is_owner, [&] {
      for_each_key(held_, [&](const Index& r) {
        for (const Buffer* buffer : network_.exchange) {
          const char* member = network_.exchange.size() == 1    ? ""
                               : buffer == network_.exchange[0] ? ".key"
                                                                : ".position";
          out_.line(Frame::Place{frame_.member(*buffer), r, column}.element(), " = ", keys_[r], member, ";");
        }
      });
    });
    frame_.barrier(name + " is whole");
    return column.print();
  }

  /// Compares each key with one of the thread at `mask`. Those with the bit `upper`, if any, take the greater.
  void exchange(const Expr& mask, const Expr& upper, bool mirrors, bool crosses_warps) {
    const Expr column = crosses_warps ? binary(publish_keys(), "^", mask) : Expr();
    const auto partner = [&](const Index& r) {
      const Index theirs = mirrors ? mirrored(r, held_ - 1) : r;
      return crosses_warps ? cell(theirs, column) : call("shuffle_xor", {keys_[theirs], mask});
    };
    // A mirrored shuffle reads registers that earlier steps of the loop would have changed.
    std::optional<Variable> others;
    if (mirrors && !crosses_warps && held_ > 1) {
      others = {out_.name(mask.is_word() ? cat("mirrored|mirrored_across_", mask.text) : "mirrored"), held_};
      out_.line(network_.type, " ", others->name, "[", held_, "];");
      for_each_key(held_, [&](const Index& r) { out_.line((*others)[r], " = ", partner(r), ";"); });
    }
    for_each_key(held_, [&](const Index& r) {
      llvm::SmallVector<Expr, 3> arguments{keys_[r], others ? (*others)[r] : partner(r)};
      if (!upper.empty()) arguments.push_back(binary(binary(crosses_warps ? "thread" : "lane", "&", upper), "!=", "0"));
      out_.line(keys_[r], " = ", call("min_or_max", arguments), ";");
    });
  }

  /// The merges that join groups of `first` to `last` threads. They are all within warps, or all across them.
  void merge_threads(int64_t first, int64_t last) {
    if (first > last) return;
    const int64_t span = network_.span();
    const bool drops_half = first > span, crosses_warps = first > kWarpSize;
    out_.line("// ", crosses_warps ? "Warps" : "Lanes", " merge their runs in pairs",
              drops_half ? cat(", and keep the first ", network_.kept, ".") : cat(", up to ", last * held_, " keys."));
    doubling("width", first, last, unrolls_threads(), [&](const Expr& width) {
      const Expr half = folded(width, '/', 2);
      if (drops_half) {
        exchange(span == 1 ? half : folded(half, '+', span - 1), {}, true, crosses_warps);
      } else {
        exchange(folded(width, '-', 1), half, true, crosses_warps);
      }
      Expr widest = drops_half ? number(span / 2) : folded(width, '/', 4);
      if ((drops_half ? span : last / 2) > kWarpSize)
        halving(widest, kWarpSize, unrolls_threads(),
                [&](const Expr& distance) { exchange(distance, distance, false, true); });
      if (crosses_warps && (!drops_half || span > kWarpSize)) widest = number(kWarpSize / 2);
      halving(widest, 1, unrolls_threads(), [&](const Expr& distance) { exchange(distance, distance, false, false); });
      clean_registers();
    });
  }

  Frame& frame_;
  Writer& out_;
  const Network& network_;
  const Variable& keys_;
  const int64_t held_;
};

}  // namespace

void write_network(Frame& frame, const Network& network) { NetworkWriter(frame, network).write(); }

}  // namespace tile2cu::codegen
