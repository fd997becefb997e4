// C++ types as cells of IR types.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/TypeOrdering.h>
#include <llvm/ADT/DenseMap.h>

#include <memory>
#include <vector>

#include "frontend/lower/datum.h"

namespace tile2cu::frontend {

struct ObjectLayout {
  /// Bases, then fields, or the elements of an array. Never empty.
  std::vector<CellType> cells;
  /// A number, a pointer, a reference or a tile: one IR value.
  bool is_value = false;
  bool has_tile = false;
  /// Holds a union of the library's, whose members have cells of their own.
  bool has_overlap = false;
  /// A union whose members are made of unlike scalars. Its cells are words, and its members are reached by bytes.
  bool is_punned = false;
  bool has_volatile = false;
  /// The first cell of each field and each direct base.
  llvm::SmallDenseMap<const clang::Decl*, int64_t> parts{0};

  int64_t size() const { return static_cast<int64_t>(cells.size()); }
};

/// `__half` and its relatives, which are classes to Clang and built-in numbers to tile code.
std::optional<ir::Scalar> small_float(clang::QualType type);
/// `__half2` and `__nv_bfloat162`, which are plain data although they have copy constructors.
bool is_packed_pair(clang::QualType type);
bool is_tile(clang::QualType type);
/// As code at global scope spells it.
std::string cpp_type(ir::Element type);
/// What a pointer pointed to before it was cast to `void*`.
clang::QualType original_pointee(const clang::Expr& pointer);
/// The integers among template arguments, with packs expanded.
ir::Shape integer_arguments(llvm::ArrayRef<clang::TemplateArgument> arguments);

class Types {
 public:
  explicit Types(clang::ASTContext& context) : context_(context) {}

  /// Refuses the types that tile code cannot hold.
  const ObjectLayout& layout(clang::QualType type);
  /// Of a type whose layout `is_value`.
  const ir::Type& value_type(clang::QualType type);
  /// The pointer to an object in global memory: to its scalar, or to bytes if it is a class.
  ir::Element pointer_to(clang::QualType type) const;
  int64_t bytes(clang::QualType type) const;
  int64_t alignment(clang::QualType type) const;
  /// Whether copying its bytes copies an object.
  bool is_plain(clang::QualType type) const;
  int64_t byte_offset(const clang::FieldDecl& field) const;
  /// Of a bit-field, without those that exceed its type.
  int bit_width(const clang::FieldDecl& field) const;
  int64_t byte_offset(const clang::CXXRecordDecl& derived, const clang::CXXRecordDecl& base) const;
  clang::QualType type_of(const clang::RecordDecl& record) const { return context_.getCanonicalTagType(&record); }
  std::string spell(clang::QualType type) const;

 private:
  std::optional<ir::Element> element_of(clang::QualType type) const;
  ir::Type tile_type(clang::QualType type);
  ObjectLayout compute(clang::QualType type);
  ObjectLayout array_layout(const clang::ConstantArrayType& array);
  ObjectLayout record_layout(const clang::CXXRecordDecl& record);
  ObjectLayout punning_layout(const clang::CXXRecordDecl& record);
  void append_bit_field(ObjectLayout& whole, const clang::FieldDecl& field) const;

  clang::ASTContext& context_;
  llvm::DenseMap<clang::QualType, std::unique_ptr<ObjectLayout>> layouts_;
};

}  // namespace tile2cu::frontend
