// Describes the types of an exported function's parameters in terms of C.
#pragma once

#include <clang/AST/ASTContext.h>

#include <map>
#include <set>

#include "frontend/exports/model.h"

namespace tile2cu::frontend::exports {

/// Thrown for a type that C cannot pass. The text completes "it is or holds ...".
struct Unsupported {
  std::string what;
};

class TypeReader {
 public:
  /// The names of C structs start with `prefix`.
  TypeReader(const clang::ASTContext& context, std::string prefix) : context_(context), prefix_(std::move(prefix)) {}

  /// A struct without a name of its own is named after `place`.
  Type read(clang::QualType type, const std::string& place);

  /// An instance of a template under the first name that the program gives it at global scope, if there is one.
  clang::QualType with_alias(clang::QualType type) const;

 private:
  std::optional<Type> read_scalar(clang::QualType type) const;
  Type read_pointer(clang::QualType pointee) const;
  Type read_array(clang::QualType element, int64_t length, const std::string& place);
  void add_fields(Type& record, const clang::CXXRecordDecl& declaration, int64_t offset, const std::string& place);
  bool read_span(Type& record, const clang::ClassTemplateSpecializationDecl& span);
  std::vector<std::optional<int64_t>> add_axes(Type& record, const std::string& name, clang::QualType axes,
                                               int64_t offset);
  std::string name_struct(clang::QualType type, const std::string& place);

  const clang::ASTContext& context_;
  std::string prefix_;
  std::map<const clang::Type*, Type> records_;
  std::set<std::string> names_;
};

}  // namespace tile2cu::frontend::exports
