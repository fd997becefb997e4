// What a variable can hold while a kernel is interpreted.
#pragma once

#include <string>

#include "frontend/lower/refusal.h"
#include "ir/builder.h"

namespace tile2cu::frontend {

/// Local objects are taken apart into cells of one scalar or tile each. An address counts cells; 0 is null.
using Address = int64_t;

struct CellType {
  /// `Scalar::Void` in the one cell of an empty class.
  ir::Type type;
  /// Where it would lie if the object were in memory.
  int64_t byte_offset = 0;
  /// Follows the variable's name, as `_x` or `_2`.
  std::string suffix;
  /// False in the library's views and spans, whose parts mean nothing to the reader.
  bool is_named = true;
  bool is_reference = false;
  bool is_mutable = false;
  bool is_restrict = false;
  bool is_volatile = false;
  /// What a packed struct leaves of its alignment; 0 for all of it.
  int64_t alignment = 0;

  bool is_empty() const { return type.element == ir::Scalar::Void; }
};

struct AddressRange {
  Address begin, end;
  bool operator==(const AddressRange&) const = default;
};

/// An IR value, a pointer to local cells, or neither: unset, which reads as zero.
struct Datum {
  Datum() = default;
  Datum(ir::Value* held) : value(held) {}  // NOLINT(google-explicit-constructor)

  /// In a local pointer, the i32 that is added to `offset` at run time, or null.
  ir::Value* value = nullptr;
  Address offset = 0;
  /// Divides `value`.
  int64_t stride = 0;
  /// The cells that a local pointer may reach.
  llvm::SmallVector<AddressRange, 1> targets;
  /// Not 0 in a local pointer that sees its object as another type. It then counts bytes, and this is the first one.
  Address first_byte = 0;
  /// Of a bit-field, which starts in the byte that is pointed to.
  int first_bit = 0, bits = 0;

  bool operator==(const Datum&) const = default;
  bool is_local() const { return !targets.empty(); }
  bool is_unset() const { return !value && !is_local(); }
  bool counts_bytes() const { return first_byte != 0; }
  /// Whether it points to one cell that is known now.
  bool is_fixed() const { return is_local() && !value && !counts_bytes(); }
  /// Of a local pointer: what its `value` is counted from when control flow changes it.
  Address origin() const { return counts_bytes() ? first_byte : targets.front().begin; }
  bool reaches(Address address) const;
  /// The number of cells that it may reach.
  int64_t span() const;
  /// Of a local pointer.
  Datum moved(int64_t cells) const;
  Datum moved(ir::Builder& builder, ir::Value* count, int64_t cells_each) const;
};

/// Cells cannot do what the program asks of these objects. If they can be in memory, lowering starts again.
class NotInMemory : public Refusal {
 public:
  explicit NotInMemory(const Datum& pointer);
  llvm::SmallVector<AddressRange, 1> targets;
};

/// The IR value of a datum. Throws `NotInMemory` for local pointers, which have none.
ir::Value* value_of(ir::Builder& builder, const Datum& datum, const ir::Type& type);
/// The address in a local or null pointer, less `base`.
ir::Value* index_of(ir::Builder& builder, const Datum& pointer, Address base);
/// Throws `NotInMemory` unless the addresses in two pointers count the same things.
void require_comparable(const Datum& first, const Datum& second);
/// Whether the bytes of one type can be read as the other.
bool overlays(const ir::Type& a, const ir::Type& b);
/// The unsigned integer of the same size.
ir::Element unsigned_like(ir::Element type);
/// The same bytes as another type.
Datum reinterpret(ir::Builder& builder, const Datum& datum, const ir::Type& type);

/// The scalar that lies where `wanted` does in an object whose `cells` hold `contents`.
Datum assemble(ir::Builder& builder, llvm::ArrayRef<CellType> cells, llvm::ArrayRef<Datum> contents,
               const CellType& wanted);

/// `old`, which `cell` holds, after `content` has been written where `written` lies.
Datum overwrite(ir::Builder& builder, const CellType& cell, const Datum& old, const CellType& written,
                const Datum& content);

/// Two data as IR values of one type, so that control flow can choose between them.
struct Alternatives {
  ir::Value* first;
  ir::Value* second;
  /// The datum that results, but for its `value`.
  Datum form;

  Datum with(ir::Value* chosen) const;
};

Alternatives alternatives(ir::Builder& first_builder, const Datum& first, ir::Builder& second_builder,
                          const Datum& second, const ir::Type& type);
Datum choose(ir::Builder& builder, ir::Value* condition, const Datum& first, const Datum& second, const ir::Type& type);

}  // namespace tile2cu::frontend
