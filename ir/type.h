// The types of IR values. A scalar is a tile of rank 0.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tile2cu::ir {

enum class Scalar : uint8_t {
  Void,
  Bool,
  I8,
  U8,
  I16,
  U16,
  I32,
  U32,
  I64,
  U64,
  E2M1,
  E8M0,
  UE5M3,
  E4M3,
  E5M2,
  F16,
  BF16,
  TF32,
  F32,
  F64,
  Token
};

/// A number, or a pointer to one. A pointer to a struct is a pointer to bytes (U8); an enumeration is its integer.
struct Element {
  Scalar scalar = Scalar::Void;
  uint8_t indirections = 0;
  /// The innermost pointee is const.
  bool is_const = false;

  Element() = default;
  Element(Scalar number) : scalar(number) {}  // NOLINT(google-explicit-constructor)
  bool operator==(const Element&) const = default;

  bool is_pointer() const { return indirections > 0; }
  bool is_bool() const { return *this == Scalar::Bool; }
  /// Includes bool.
  bool is_integer() const { return !is_pointer() && scalar >= Scalar::Bool && scalar <= Scalar::U64; }
  bool is_signed_integer() const;
  bool is_floating() const { return !is_pointer() && scalar >= Scalar::E2M1 && scalar <= Scalar::F64; }
  /// The elements and scales of block-scaled products. They lack a sign, a zero or NaN, so a conversion may not keep
  /// one.
  bool is_microscaling() const { return is_floating() && scalar <= Scalar::UE5M3; }
  /// 1 for bool. An e2m1 takes a byte.
  int bits() const;
  /// What one takes in memory by itself.
  int bytes() const { return (bits() + 7) / 8; }
  Element pointer(bool to_const = false) const;
  Element pointee() const;
};

using Shape = llvm::SmallVector<int64_t, 4>;

/// A length, and how the program spells it: `TM`, or `TH + 2 * R`.
struct NamedLength {
  std::string name;
  int64_t length = 0;
};

struct Type {
  Element element;
  Shape shape;
  /// For each axis, or null; see ir/lengths.h. They are for the reader, and do not tell types apart.
  std::shared_ptr<const std::vector<NamedLength>> names;

  bool operator==(const Type& other) const { return element == other.element && shape == other.shape; }
  /// Empty if it has none, or if the length has changed since it was named.
  llvm::StringRef length_name(int axis) const;
  void name_length(int axis, llvm::StringRef name);
  int rank() const { return static_cast<int>(shape.size()); }
  bool is_scalar() const { return shape.empty(); }
  int64_t size() const;
  int64_t bytes() const { return size() * element.bytes(); }
  Type with(Element other) const { return {other, shape, names}; }
};

int64_t product(llvm::ArrayRef<int64_t> numbers);

/// The shape that both stretch to, aligned at the last axis, if there is one.
std::optional<Shape> broadcast_shape(llvm::ArrayRef<int64_t> a, llvm::ArrayRef<int64_t> b);

/// The axis of `to` that each axis of `from` becomes (-1 for axes of length 1), if a reshape between the two only
/// adds and drops axes of length 1.
std::optional<llvm::SmallVector<int, 4>> match_axes(llvm::ArrayRef<int64_t> from, llvm::ArrayRef<int64_t> to);

std::string to_string(Element element);
std::string to_string(const Type& type);

}  // namespace tile2cu::ir
