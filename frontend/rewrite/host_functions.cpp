#include "frontend/rewrite/host_functions.h"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/Stmt.h>

#include "frontend/cluster_attribute.h"
#include "frontend/kernel_names.h"

namespace tile2cu::frontend {
namespace {

std::string forwarding_call(const clang::FunctionDecl& kernel, const std::string& tag, const std::string& indentation) {
  std::vector<std::string> arguments = {tag + "{}"};
  const std::vector<std::string> names = parameter_names(kernel);
  for (const auto [parameter, name] : llvm::zip_equal(kernel.parameters(), names)) {
    arguments.push_back(name + (parameter->isParameterPack() ? "..." : ""));
  }
  std::string call = indentation + "tile2cu::runtime::launch_tile_kernel(";
  const std::string on_one_line = call + llvm::join(arguments, ", ") + ");";
  if (on_one_line.size() <= kColumnLimit) return on_one_line + "\n";

  const std::string continuation = indentation + "    ";
  size_t column = kColumnLimit;
  for (const auto [index, argument] : llvm::enumerate(arguments)) {
    const std::string piece = argument + (index + 1 < arguments.size() ? "," : ");");
    const bool fits = column + 1 + piece.size() <= kColumnLimit;
    call += (fits ? " " : "\n" + continuation) + piece;
    column = (fits ? column + 1 : continuation.size()) + piece.size();
  }
  return call + "\n";
}

/// A macro that a body defines or removes stays so after it. Then its directives, conditions included, are kept.
std::string lasting_directives(const SourceFile& file, size_t open, size_t close) {
  std::string text;
  bool changes_macros = false;
  for (size_t index = open; index < close; ++index) {
    if (file.tokens[index].directive != index) continue;
    const llvm::StringRef name = file.tokens[index + 1].text;
    const bool is_change = name == "define" || name == "undef";
    changes_macros |= is_change;
    if (is_change || name.starts_with("if") || name.starts_with("el") || name == "endif") {
      text += file.text_of(index, file.last_of_directive(index)).str() + "\n";
    }
  }
  return changes_macros ? text : "";
}

void name_parameter(Position next, const std::string& name) {
  const bool follows_space = next.file->tokens[next.token - 1].end != next.file->tokens[next.token].begin;
  next.file->insert_before(next.token, follows_space ? name + " " : " " + name);
}

}  // namespace

void check_kernel_declarations(const Survey& survey, const SourceMap& map) {
  for (const clang::NamedDecl* clustered : survey.clustered) {
    if (is_tile_kernel(*clustered)) continue;
    map.error(clustered->getLocation(), "only a tile kernel can have a cluster; write this before '__tile_global__'");
  }
  for (const clang::FunctionDecl* kernel : survey.kernels) {
    for (const clang::Attr* attribute : kernel->attrs()) {
      if (llvm::isa<clang::CUDALaunchBoundsAttr, clang::CUDAClusterDimsAttr>(attribute) && !attribute->isInherited()) {
        map.error(attribute->getLocation(),
                  "the compiler chooses how a tile kernel is launched; replace this attribute with a cutile::hint");
      }
    }
    if (const clang::FunctionTemplateDecl* pattern = kernel->getDescribedFunctionTemplate()) {
      for (const clang::NamedDecl* parameter : *pattern->getTemplateParameters()) {
        const auto* inner = llvm::dyn_cast<clang::TemplateTemplateParmDecl>(parameter);
        if (!inner || llvm::all_of(*inner->getTemplateParameters(), llvm::IsaPred<clang::TemplateTypeParmDecl>))
          continue;
        map.error(parameter->getLocation(),
                  "a template that is passed to a tile kernel may take only types; wrap it in a struct");
      }
    }
    if (llvm::isa<clang::CXXMethodDecl>(kernel))
      map.error(kernel->getLocation(), "a tile kernel cannot be a class member");
    if (kernel->getFriendObjectKind() != clang::Decl::FOK_None && kernel->doesThisDeclarationHaveABody()) {
      map.error(kernel->getLocation(), "a tile kernel cannot be defined as a friend; define it outside the class");
    }
  }
}

void make_helpers_inline(const Survey& survey, const SourceMap& map) {
  for (const clang::NamedDecl* entity : survey.tile_entities) {
    const auto* helper = llvm::dyn_cast<clang::FunctionDecl>(entity);
    if (!helper || !helper->doesThisDeclarationHaveABody() || helper->isInlined() || helper->isTemplated() ||
        helper->isTemplateInstantiation() || !helper->isExternallyVisible() || helper->hasAttr<clang::CUDAHostAttr>())
      continue;
    const auto start = map.position(map.sources().getExpansionLoc(helper->getInnerLocStart()));
    if (start && start->file->tokens[start->token].text == "__tile__")
      start->file->insert_after(start->token, " inline");
  }
}

void announce_clusters(const Survey& survey, const SourceMap& map, std::vector<Expansion>& expansions) {
  for (const clang::FunctionDecl* kernel : survey.kernels) {
    const clang::Expr* size = kernel->doesThisDeclarationHaveABody() ? cluster_size(*kernel) : nullptr;
    const auto open = size ? map.require(kernel->getBody()->getBeginLoc(), expansions) : std::nullopt;
    if (!open) continue;
    std::string text;
    llvm::raw_string_ostream stream(text);
    size->printPretty(stream, nullptr, kernel->getASTContext().getPrintingPolicy());
    open->file->insert_after(open->token, " if (!tile2cu_runs_in_cluster(" + text + ")) return;");
  }
}

void write_host_functions(const Survey& survey, const SourceMap& map, const RewriteOptions& options,
                          bool called_on_device, std::vector<Expansion>& expansions) {
  const KernelNames names(survey);
  for (const clang::FunctionDecl* kernel : survey.kernels) {
    if (!kernel->doesThisDeclarationHaveABody()) continue;
    const auto open = map.require(kernel->getBody()->getBeginLoc(), expansions);
    const auto close = open ? map.require(kernel->getBody()->getEndLoc(), expansions) : std::nullopt;
    if (!open || !close) continue;
    if (open->file != close->file) {
      map.error(kernel->getLocation(), "the body of a tile kernel must end in the file where it starts");
      continue;
    }
    const std::vector<std::string> parameters = parameter_names(*kernel);
    for (const auto [parameter, name] : llvm::zip_equal(kernel->parameters(), parameters)) {
      if (parameter->getIdentifier()) continue;
      if (const auto next = map.require(parameter->getLocation(), expansions)) name_parameter(*next, name);
    }

    SourceFile& file = *open->file;
    const std::string indentation = file.indentation_of(close->token).str();
    std::string body = forwarding_call(*kernel, names.tag_within(*kernel), indentation + "  ");
    if (called_on_device) body = "#ifndef __CUDA_ARCH__\n" + body + "#endif\n";
    body += lasting_directives(file, open->token, close->token);
    if (options.line_directives) body += line_directive(file.line_of(close->token), file.name);
    file.replace(open->token, close->token, "{\n" + body + indentation + "}");
  }
}

}  // namespace tile2cu::frontend
