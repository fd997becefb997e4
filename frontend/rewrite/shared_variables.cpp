// The declaration keeps its text, so that no type needs spelling. It becomes the members of a struct or, for `extern`
// arrays, a typedef, and references to the block's storage follow it:
//   __shared__ float a[N];  ->  struct shared_a { float a[N]; }; auto& a = static_shared<shared_a, 0>().a;
#include "frontend/rewrite/shared_variables.h"

#include <clang/AST/Attr.h>
#include <clang/AST/Expr.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/MapVector.h>

namespace tile2cu::frontend {
namespace {

/// Outside a function there is no block yet, so the name becomes a function, which each use calls.
std::string binding(const clang::VarDecl& variable, const std::string& storage) {
  const std::string name = variable.getName().str();
  if (variable.isLocalVarDecl()) return " auto& " + name + " = " + storage + ";";
  return " static auto& " + name + "() { return " + storage + "; }";
}

/// Goes back over the attributes and specifiers that Clang does not count as part of a declaration.
size_t start_of_declaration(const SourceFile& file, size_t token) {
  while (token > 0 && !file.tokens[token - 1].directive) {
    const llvm::StringRef previous = file.tokens[token - 1].text;
    if (previous == ";" || previous == "{" || previous == "}" || previous == ":") break;
    --token;
  }
  return token;
}

/// The variables of one declaration.
void rewrite(llvm::ArrayRef<const clang::VarDecl*> variables, const SourceMap& map,
             std::vector<Expansion>& expansions) {
  const clang::VarDecl& leader = *variables.front();
  const clang::SourceManager& sources = map.sources();
  // Leave the toolkit's macros, to come to where `__shared__` was written.
  clang::SourceLocation keyword = leader.getAttr<clang::CUDASharedAttr>()->getLocation();
  while (keyword.isMacroID() && !map.position(sources.getSpellingLoc(keyword))) {
    keyword = sources.getImmediateExpansionRange(keyword).getBegin();
  }
  const auto specifier = map.require(keyword, expansions);
  if (!specifier) return;
  std::vector<size_t> names;
  for (const clang::VarDecl* variable : variables) {
    const auto name = map.require(variable->getLocation(), expansions);
    if (!name) return;
    names.push_back(name->token);
  }

  SourceFile& file = *specifier->file;
  const auto written = map.position(sources.getExpansionLoc(leader.getBeginLoc()));
  const size_t first = start_of_declaration(file, std::min(specifier->token, written.value_or(*specifier).token));
  size_t semicolon = names.back();
  while (semicolon + 1 < file.tokens.size() && file.tokens[semicolon].text != ";") ++semicolon;
  for (size_t index = first; index < semicolon; ++index) {
    if (llvm::is_contained({"__shared__", "__device__", "extern", "static"}, file.tokens[index].text)) {
      file.edits.insert(file.erasure(index, index, /*keep_lines=*/true));
    }
  }

  const bool is_dynamic = leader.hasExternalStorage();
  const std::string holder = "shared_" + leader.getName().str() + "_" + std::to_string(file.line_of(first));
  std::string bindings = is_dynamic ? "" : " };";
  for (const auto [variable, token] : llvm::zip_equal(variables, names)) {
    const std::string name = variable->getName().str();
    if (is_dynamic) {
      file.replace(token, token, holder + "_" + name);
      bindings += binding(*variable, "*tile2cu::emulator::dynamic_shared<" + holder + "_" + name + ">()");
    } else {
      bindings += binding(*variable, "tile2cu::emulator::static_shared<" + holder + ", 0>()." + name);
    }
  }
  file.insert_before(first, is_dynamic ? "typedef " : "struct " + holder + " { ");
  file.replace(semicolon, semicolon, ";" + bindings);
}

}  // namespace

void rewrite_shared_variables(const Survey& survey, const SourceMap& map, std::vector<Expansion>& expansions) {
  llvm::MapVector<clang::SourceLocation, std::vector<const clang::VarDecl*>> declarations;
  for (const clang::VarDecl* variable : survey.shared_variables)
    declarations[variable->getBeginLoc()].push_back(variable);
  for (const auto& variables : llvm::make_second_range(declarations)) rewrite(variables, map, expansions);
  for (const clang::DeclRefExpr* use : survey.global_shared_uses) {
    if (const auto name = map.require(use->getLocation(), expansions)) name->file->insert_after(name->token, "()");
  }
}

}  // namespace tile2cu::frontend
