// The one form that every load, store and atomic takes.
#pragma once

#include "ir/op.h"

namespace tile2cu::ir {

/// One dimension of the array that is accessed. Its values are integer scalars, and arithmetic on them never wraps.
/// The position of an element is `origin` plus its coordinate on the tile's `axis`.
struct Dimension {
  /// -1 if the whole tile lies at `origin`.
  int axis = -1;
  /// Null for 0.
  Value* origin = nullptr;
  /// In elements.
  Value* stride = nullptr;
  /// The array's length, if known.
  Value* extent = nullptr;
  /// Only positions with `first <= position < end` are accessed. Null where nothing needs checking.
  Value* first = nullptr;
  Value* end = nullptr;
  /// Of a load whose bounds are 0 and `extent`. Only an empty dimension then gives the padding.
  Border border;

  /// Whether positions beyond the bounds are folded back into the array.
  bool folds() const { return border.kind != Border::Kind::Zero && (first || end); }
};

/// Of an access by TMA, whose map starts at 0: whether the dimension has a lower bound that the map does not check.
inline bool has_inner_bound(const Dimension& dimension) { return dimension.first && integer_of(dimension.first) != 0; }

/// An element lies at `base + offsets + the sum of position * stride`, and is accessed where `mask` and all bounds
/// hold. Tiles among the values are scalars, or have the rank of the access and stretch to its shape.
///
/// A view gives a scalar base and dimensions. A tile of pointers starts as `base` alone, and the accesses pass moves
/// what it can into dimensions.
struct Access {
  /// A pointer or a tile of them.
  Value* base = nullptr;
  /// Integers, in elements; may be null.
  Value* offsets = nullptr;
  /// May be null.
  Value* mask = nullptr;
  /// What a load gives where it does not read (null for zero), or what a store or an atomic writes.
  Value* data = nullptr;
  /// Of a compare-exchange.
  Value* expected = nullptr;
  /// The shared tile of an asynchronous copy.
  Value* shared = nullptr;
  /// Of a TMA store that has been split: which piece of each warp's share `shared` holds.
  Value* piece = nullptr;
  llvm::SmallVector<Dimension, 3> dimensions;

  Element element() const { return base->element().pointee(); }
  bool is_guarded() const;
  /// Whether a dimension folds.
  bool has_border() const;
};

bool is_access(const Op& op);
Access access_of(const Op& op);
void set_access(Op& op, const Access& access);
/// The dimension that runs along that axis of the tile; null if none does.
Dimension* dimension_along(Access& access, int axis);
/// Whether an operand is a tile in registers, which ties the access to its layout.
bool has_held_operand(const Op& op);

}  // namespace tile2cu::ir
