#include "frontend/guards/layout_guards.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Preprocessor.h>

#include "frontend/lower/source.h"
#include "frontend/spelling.h"
#include "frontend/words.h"
#include "ir/base/text.h"

namespace tile2cu::frontend {
namespace {

using clang::CXXRecordDecl;
using clang::QualType;

std::vector<QualType> type_arguments(const clang::Decl& decl) {
  std::vector<QualType> types;
  if (const auto* instance = llvm::dyn_cast<clang::ClassTemplateSpecializationDecl>(&decl)) {
    for (const clang::TemplateArgument& argument : flatten(instance->getTemplateArgs().asArray())) {
      if (argument.getKind() == clang::TemplateArgument::Type) types.push_back(argument.getAsType());
    }
  }
  return types;
}

const clang::TagDecl* innermost_tag(QualType type) {
  const clang::Type* inner = type.getNonReferenceType().getTypePtr();
  while (inner->isPointerType() || inner->isArrayType()) inner = inner->getPointeeOrArrayElementType();
  return inner->isDependentType() ? nullptr : inner->getAsTagDecl();
}

/// Whether code at the end of the file may write its name.
bool is_visible(const clang::TagDecl& tag) {
  const auto is_no_type = [](const clang::NamedDecl* other) {
    return !llvm::isa<clang::TypeDecl, clang::ClassTemplateDecl>(other);
  };
  if (tag.getAccess() == clang::AS_private || tag.getAccess() == clang::AS_protected || tag.isDeprecated() ||
      llvm::any_of(tag.getDeclContext()->getRedeclContext()->lookup(tag.getDeclName()), is_no_type))
    return false;
  const auto* outer = llvm::dyn_cast<clang::TagDecl>(tag.getDeclContext());
  return (!outer || is_visible(*outer)) && llvm::all_of(type_arguments(tag), [](QualType argument) {
           const clang::TagDecl* inner = innermost_tag(argument);
           return !inner || is_visible(*inner);
         });
}

/// The parser's tiles and shared arrays are not laid out as the compiler's.
bool holds_tile_object(const CXXRecordDecl* record) {
  record = record ? record->getDefinition() : nullptr;
  if (!record) return false;
  const auto holds = [](const auto& part) {
    return holds_tile_object(part.getType()->getBaseElementTypeUnsafe()->getAsCXXRecordDecl());
  };
  return (is_language_code(*record) && record->getIdentifier() &&
          llvm::is_contained({"tile", "shared", "channel"}, record->getName())) ||
         llvm::any_of(record->bases(), holds) || llvm::any_of(llvm::make_pointee_range(record->fields()), holds);
}

class LayoutGuardWriter {
 public:
  LayoutGuardWriter(const clang::ASTContext& context, const clang::Preprocessor& preprocessor)
      : context_(context), preprocessor_(preprocessor) {}

  void add(QualType type) {
    const clang::TagDecl* tag = innermost_tag(type);
    tag = tag ? tag->getDefinition() : nullptr;
    if (!tag || tag->isInvalidDecl() || !seen_.insert(tag).second) return;
    const auto* record = llvm::dyn_cast<CXXRecordDecl>(tag);
    if (context_.getSourceManager().isInSystemHeader(tag->getLocation())) {
      for (const QualType argument : type_arguments(*tag)) add(argument);
      return;
    }
    if (!record) {
      if (!llvm::cast<clang::EnumDecl>(tag)->isFixed()) write(*tag);
      return;
    }
    for (const clang::CXXBaseSpecifier& base : record->bases()) add(base.getType());
    for (const clang::FieldDecl* field : record->fields()) add(field->getType());
    if (!record->isEmpty() && record->getNumVBases() == 0 && !holds_tile_object(record)) write(*record);
  }

  GuardList finish() { return std::move(guards_); }

 private:
  struct Member {
    std::string path;
    int64_t offset;
    /// Its own class has a guard of its place.
    bool follows_in_base;
  };

  bool has_macro(llvm::StringRef text) const {
    bool found = false;
    for_each_word(text,
                  [&](llvm::StringRef word) { found |= preprocessor_.getIdentifierInfo(word)->hasMacroDefinition(); });
    return found;
  }

  void write(const clang::TagDecl& tag) {
    const QualType type = context_.getCanonicalTagType(&tag);
    const auto name = is_visible(tag) ? spell(type, context_) : std::nullopt;
    if (!name || has_macro(*name)) return;
    const clang::SourceManager& sources = context_.getSourceManager();
    guards_.try_emplace(
        cat("TILE2CU_EXPECT_SIZE(", context_.getTypeSizeInChars(type).getQuantity(), ", ", *name, ");\n"),
        tag.getLocation(), sources);
    std::vector<Member> members;
    llvm::StringMap<int> uses;
    if (const auto* record = llvm::dyn_cast<CXXRecordDecl>(&tag)) {
      list(*record, "", 0, members);
      count_names(*record, uses);
    }
    for (const Member& member : members) {
      if (member.offset != 0 && !member.follows_in_base && !has_macro(member.path) &&
          uses.lookup(llvm::StringRef(member.path).split('.').first) == 1)
        guards_.try_emplace(cat("TILE2CU_EXPECT_OFFSET(", member.offset, ", ", member.path, ", ", *name, ");\n"),
                            tag.getLocation(), sources);
    }
  }

  /// A name that occurs twice in a hierarchy is hidden or ambiguous.
  static void count_names(const CXXRecordDecl& record, llvm::StringMap<int>& uses) {
    for (const clang::Decl* member : record.decls()) {
      const auto* named = llvm::dyn_cast<clang::NamedDecl>(member);
      if (named && named->getIdentifier()) ++uses[named->getName()];
    }
    for (const clang::CXXBaseSpecifier& base : record.bases()) count_names(*base.getType()->getAsCXXRecordDecl(), uses);
  }

  void list(const CXXRecordDecl& record, const std::string& prefix, int64_t start, std::vector<Member>& members) const {
    const clang::ASTRecordLayout& layout = context_.getASTRecordLayout(&record);
    for (const clang::CXXBaseSpecifier& base : record.bases()) {
      if (base.getAccessSpecifier() != clang::AS_public || !prefix.empty()) continue;
      const CXXRecordDecl* inner = base.getType()->getAsCXXRecordDecl();
      const size_t first = members.size();
      list(*inner, prefix, start + layout.getBaseClassOffset(inner).getQuantity(), members);
      for (size_t index = first + 1; index < members.size(); ++index) members[index].follows_in_base = true;
    }
    for (const clang::FieldDecl* field : record.fields()) {
      if (field->getAccess() != clang::AS_public || field->isBitField() || field->getType()->isReferenceType() ||
          field->isDeprecated() || field->isZeroSize(context_))
        continue;
      const int64_t offset = start + static_cast<int64_t>(layout.getFieldOffset(field->getFieldIndex()) / 8);
      const std::string path = prefix + field->getName().str();
      const CXXRecordDecl* inner = field->getType()->getAsCXXRecordDecl();
      if (inner && !inner->hasNameForLinkage()) {
        list(*inner, field->isAnonymousStructOrUnion() ? prefix : path + ".", offset, members);
      } else {
        members.push_back({path, offset, false});
      }
    }
  }

  const clang::ASTContext& context_;
  const clang::Preprocessor& preprocessor_;
  llvm::DenseSet<const clang::TagDecl*> seen_;
  GuardList guards_;
};

}  // namespace

GuardList layout_guards(llvm::ArrayRef<QualType> types, const clang::ASTContext& context,
                        const clang::Preprocessor& preprocessor) {
  LayoutGuardWriter writer(context, preprocessor);
  for (const QualType type : types) writer.add(type);
  return writer.finish();
}

}  // namespace tile2cu::frontend
