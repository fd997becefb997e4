// The addresses and the guards of an access's vectors.
#pragma once

#include "codegen/frame.h"

namespace tile2cu::codegen {

/// Where one vector lies, and how much of it may be touched.
struct Site {
  Expr address, element;
  /// Empty if it always may.
  Expr inside;
  /// The elements before the bound, where that can fall inside a vector; else empty.
  Expr count;
  /// If these are set, the address is that of its row: its position in that, and the row's length.
  Expr position, length;

  Expr counted() const { return inside.empty() ? count : conditional(inside, count, "0"); }
};

/// What the writers of accesses and of copies have in common.
class Locator {
 public:
  Locator(Frame& frame, const Op& op)
      : frame_(frame),
        out_(frame.out),
        op_(op),
        attributes_(op.as<AccessAttributes>()),
        transfer_(attributes_.transfer),
        access_(access_of(op)) {}

 protected:
  Site locate(const Coordinates& at);
  /// Of a call that moves a vector which is cut at run time, with its count unless it is whole.
  llvm::SmallVector<Expr> cut_arguments(const Expr& to, const Expr& from, const Site& site) const;
  Expr pad() { return access_.data ? frame_.scalar(access_.data) : literal(access_.element(), {}); }
  Expr loaded(const Site& site) {
    return site.inside.empty() ? site.element : conditional(site.inside, site.element, pad());
  }
  void load(const Variable& registers, const Index& r, const Site& site);

  Frame& frame_;
  Writer& out_;
  const Op& op_;
  const AccessAttributes& attributes_;
  const Transfer& transfer_;
  const Access access_;

 private:
  int64_t length(const Dimension& dimension) const {
    return dimension.axis < 0 ? 1 : transfer_.layout.extent(dimension.axis);
  }
  /// `origin + coordinate`, and whether that is an i64.
  std::pair<Expr, bool> position(const Dimension& dimension, const Coordinates& at);
  /// A bound as a signed number.
  Expr bound(const Value* value, bool beside_i64);
  /// `place * stride`, and whether that is an i64.
  std::pair<Expr, bool> offset(const Dimension& dimension, const Expr& place, bool is_wide);
  /// As an `int` if it fits one, else as an i64.
  Expr narrowest(const Value* value);
  /// Whether the bounds are better counted from the tile's start, where they and the coordinates take only 32 bits.
  bool is_tested_from_tile(const Dimension& dimension);
  Expr test_from_tile(const Dimension& dimension, const Expr& coordinate);
  /// Whether vectors along `dimension` need to know where in their row they lie.
  bool reads_from_row(const Dimension& dimension);
  void load_from_row(const Expr& registers, const Site& site);
};

/// The template argument for an access's eviction priority; empty for the usual one.
inline std::string eviction_of(const Op& access) {
  const Eviction eviction = access.as<AccessAttributes>().eviction;
  return eviction > Eviction::Normal ? cat("Evict::", name_of(eviction)) : "";
}

/// The template arguments of a wrapper that moves `count` elements or bytes, and takes that priority.
inline std::string with_eviction(const Op& access, int64_t count) {
  const std::string eviction = eviction_of(access);
  return cat("<", count, eviction.empty() ? "" : ", ", eviction, ">");
}

}  // namespace tile2cu::codegen
