// Clang skips the arguments of an unknown attribute. So the tokens are watched, and `tile2cu::cluster(N)` reaches the
// parser as `tile2cu::cluster(), clang::annotate("tile2cu.cluster", N)`.
#include "frontend/cluster_attribute.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/Lex/Preprocessor.h>

#include <array>

namespace tile2cu::frontend {
namespace {

namespace tok = clang::tok;

constexpr llvm::StringLiteral kAnnotation = "tile2cu.cluster";

struct ExpectedToken {
  tok::TokenKind kind;
  llvm::StringRef name;
};

constexpr auto kOpening = std::to_array<ExpectedToken>(
    {{tok::identifier, "tile2cu"}, {tok::coloncolon}, {tok::identifier, "cluster"}, {tok::l_paren}});
constexpr auto kInserted = std::to_array<ExpectedToken>({{tok::r_paren},
                                                         {tok::comma},
                                                         {tok::identifier, "clang"},
                                                         {tok::coloncolon},
                                                         {tok::identifier, "annotate"},
                                                         {tok::l_paren},
                                                         {tok::string_literal},
                                                         {tok::comma}});

void insert_annotation(clang::Preprocessor& preprocessor, clang::SourceLocation where) {
  const llvm::MutableArrayRef tokens(preprocessor.getPreprocessorAllocator().Allocate<clang::Token>(kInserted.size()),
                                     kInserted.size());
  for (auto [token, word] : llvm::zip_equal(tokens, kInserted)) {
    token.startToken();
    token.setKind(word.kind);
    token.setLocation(where);
    if (word.kind == tok::identifier) token.setIdentifierInfo(preprocessor.getIdentifierInfo(word.name));
    if (word.kind == tok::string_literal) {
      preprocessor.CreateString(("\"" + kAnnotation + "\"").str(), token, where, where);
    }
  }
  preprocessor.EnterTokenStream(tokens, /*DisableMacroExpansion=*/true, /*IsReinject=*/false);
}

}  // namespace

void accept_cluster_attribute(clang::Preprocessor& preprocessor) {
  preprocessor.setTokenWatcher([&preprocessor, matched = size_t{0}](const clang::Token& token) mutable {
    const ExpectedToken& next = kOpening.at(matched);
    const bool goes_on =
        token.is(next.kind) && (next.name.empty() || token.getIdentifierInfo()->getName() == next.name);
    matched = goes_on ? matched + 1 : 0;
    if (matched < kOpening.size()) return;
    matched = 0;
    insert_annotation(preprocessor, token.getLocation());
  });
}

const clang::Expr* cluster_size(const clang::Decl& declaration) {
  const clang::Expr* size = nullptr;
  for (const auto* attribute : declaration.specific_attrs<clang::AnnotateAttr>()) {
    if (attribute->getAnnotation() != kAnnotation) continue;
    if (attribute->args_size() != 1) {
      clang::DiagnosticsEngine& diagnostics = declaration.getASTContext().getDiagnostics();
      diagnostics.Report(attribute->getLocation(),
                         diagnostics.getCustomDiagID(clang::DiagnosticsEngine::Error,
                                                     "a cluster has one size, as in [[tile2cu::cluster(4)]]"));
    } else if (!size || !attribute->isInherited()) {
      size = *attribute->args_begin();
    }
  }
  return size;
}

}  // namespace tile2cu::frontend
