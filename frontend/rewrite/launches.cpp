#include "frontend/rewrite/launches.h"

#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/MapVector.h>

#include "frontend/spelling.h"

namespace tile2cu::frontend {
namespace {

using Kind = LaunchForm::Kind;

Kind kind_for(const clang::Decl& kernel, const RewriteOptions& options) {
  const clang::FunctionDecl* function = kernel.getAsFunction();
  if (!function) return Kind::unknown;
  if (is_tile_kernel(*function)) return options.replaces_kernels() ? Kind::host_function : Kind::reference;
  return options.on_cpu() ? Kind::emulated : Kind::unchanged;
}

/// Whether a generic lambda would change its meaning: `NULL`, braces, or an object that converts.
bool needs_parameter_type(const clang::Expr* argument) {
  const clang::Expr* written = argument->IgnoreUnlessSpelledInSource();
  if (llvm::isa<clang::InitListExpr, clang::CXXConstructExpr>(written) &&
      !llvm::isa<clang::CXXTemporaryObjectExpr>(written)) {
    return true;
  }
  if (argument->getType()->isPointerType() && written->getType()->isIntegerType()) return true;
  return written->getType()->isRecordType() &&
         written->getType()->getAsCXXRecordDecl() != argument->getType()->getAsCXXRecordDecl();
}

LaunchForm form_of(const clang::CUDAKernelCallExpr& launch, const RewriteOptions& options) {
  const clang::Expr* callee = launch.getCallee()->IgnoreParenImpCasts();
  if (const auto* overloads = llvm::dyn_cast<clang::UnresolvedLookupExpr>(callee)) {
    std::set<Kind> kinds;
    for (const clang::NamedDecl* candidate : overloads->decls()) {
      kinds.insert(kind_for(*candidate->getUnderlyingDecl(), options));
    }
    return {kinds.size() == 1 ? *kinds.begin() : Kind::unknown};
  }
  if (llvm::isa<clang::DependentScopeDeclRefExpr>(callee)) return {Kind::unknown};
  const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(callee);
  const auto* kernel = name ? llvm::dyn_cast<clang::FunctionDecl>(name->getDecl()) : nullptr;
  if (!kernel) return {Kind::by_address};

  LaunchForm form{kind_for(*kernel, options)};
  const auto is_default = [](const clang::Expr* argument) { return llvm::isa<clang::CXXDefaultArgExpr>(argument); };
  if ((form.kind == Kind::emulated || form.kind == Kind::reference) && !launch.isInstantiationDependent() &&
      llvm::none_of(launch.arguments(), is_default) && llvm::any_of(launch.arguments(), needs_parameter_type)) {
    form.pointer_type = spell_pointer_to(*kernel).value_or("");
  }
  return form;
}

/// The form that serves two instantiations of one template, if there is one.
std::optional<LaunchForm> merge(const LaunchForm& first, const LaunchForm& second, bool first_is_dependent) {
  if (first.kind == Kind::by_address || second.kind == Kind::unknown) return first;
  if (second.kind == Kind::by_address || first.kind == Kind::unknown) return second;
  if (first.kind != second.kind) return std::nullopt;
  return first == second || first_is_dependent ? second : LaunchForm{first.kind};
}

/// Where a token that passed through macros may be said to be: at each level, and in each argument that brought it.
void find_places(const clang::SourceManager& sources, clang::SourceLocation location, bool is_last,
                 std::vector<clang::SourceLocation>& places) {
  places.push_back(location);
  if (location.isFileID()) return;
  if (sources.isMacroArgExpansion(location))
    find_places(sources, sources.getImmediateSpellingLoc(location), is_last, places);
  const clang::CharSourceRange use = sources.getImmediateExpansionRange(location);
  find_places(sources, is_last ? use.getEnd() : use.getBegin(), is_last, places);
}

/// The token that stands for `location` in the file or macro definition that `anchor` lies in.
std::optional<Position> position_beside(const SourceMap& map, clang::SourceLocation anchor,
                                        clang::SourceLocation location, bool is_last) {
  const clang::SourceManager& sources = map.sources();
  std::vector<clang::SourceLocation> places;
  find_places(sources, location, is_last, places);
  for (const clang::SourceLocation place : places) {
    if (sources.getFileID(place) == sources.getFileID(anchor)) return map.position(sources.getSpellingLoc(place));
  }
  return std::nullopt;
}

std::string start_of_launcher(const LaunchForm& form, const std::string& callee) {
  if (form.kind == Kind::by_address) return "tile2cu::by_address::launcher(" + callee;
  const std::string start =
      form.kind == Kind::reference ? "tile2cu::emulator::tile_launcher(" : "tile2cu::emulator::launcher(";
  if (!form.pointer_type.empty()) return start + "static_cast<" + form.pointer_type + ">(" + callee + ")";
  return start + "[](auto... tile2cu_arguments) { " + callee + "(tile2cu_arguments...); }";
}

}  // namespace

void Launches::add(const Survey& survey, const SourceMap& map, std::vector<Expansion>& expansions) {
  // A template and its instantiations share their locations.
  llvm::MapVector<clang::SourceLocation, std::pair<const clang::CUDAKernelCallExpr*, LaunchForm>> written;
  for (const clang::CUDAKernelCallExpr* launch : survey.launches) {
    const LaunchForm form = form_of(*launch, options_);
    auto& [latest, common] = written.try_emplace(launch->getConfig()->getBeginLoc(), launch, form).first->second;
    const auto merged = merge(common, form, latest->isInstantiationDependent());
    if (!merged) {
      map.error(launch->getBeginLoc(),
                "this launch starts a tile kernel in one instantiation and an ordinary kernel in "
                "another; give them different names");
    }
    latest = launch;
    common = merged.value_or(form);
  }

  const clang::SourceManager& sources = map.sources();
  for (const auto& [location, entry] : written) {
    const auto& [launch, form] = entry;
    clang::SourceLocation anchor = location;
    while (sources.isMacroArgExpansion(anchor)) anchor = sources.getImmediateSpellingLoc(anchor);
    const auto open = map.position(sources.getSpellingLoc(anchor));
    const auto callee = position_beside(map, anchor, launch->getCallee()->getBeginLoc(), false);
    const auto close = position_beside(map, anchor, launch->getConfig()->getRParenLoc(), true);
    const auto last = position_beside(map, anchor, launch->getRParenLoc(), true);
    if (open && callee && close && last && callee->token < open->token && open->token < close->token &&
        close->token < last->token && open->file->tokens[close->token].text == ">>>") {
      Site& site = sites_.try_emplace(*open, Site{callee->token, close->token, last->token}).first->second;
      site.uses.push_back({form, map.expansion(anchor)});
    } else if (options_.on_cpu() || (form.kind != Kind::unchanged && form.kind != Kind::unknown)) {
      if (map.require(location, expansions) && map.require(launch->getConfig()->getRParenLoc(), expansions)) {
        map.error(location, "cannot translate a launch that is spread over several files");
      }
    }
  }
}

LaunchForm Launches::Site::form() const {
  LaunchForm common;
  for (const Use& use : uses) common = merge(common, use.form, false).value_or(common);
  return common;
}

void Launches::expand_mixed_macros(std::vector<Expansion>& expansions) const {
  for (const Site& site : llvm::make_second_range(sites_)) {
    const auto is_known = [](const Use& use) { return use.form.kind != Kind::unknown; };
    const auto known = llvm::make_filter_range(site.uses, is_known);
    if (llvm::all_of(known, [&](const Use& use) { return use.form == known.begin()->form; })) continue;
    // The definition goes on serving the ordinary kernels.
    const LaunchForm ordinary{options_.on_cpu() ? Kind::emulated : Kind::unchanged};
    for (const Use& use : known) {
      if (use.expansion && use.form != ordinary) expansions.push_back(*use.expansion);
    }
  }
}

bool Launches::any_by_address() const {
  return llvm::any_of(llvm::make_second_range(sites_),
                      [](const Site& site) { return site.form().kind == Kind::by_address; });
}

void Launches::write() const {
  for (const auto& [open, site] : sites_) {
    SourceFile& file = *open.file;
    const LaunchForm form = site.form();
    const std::string callee = file.text_of(site.callee, open.token - 1).str();
    // A line break before the `<<<` is kept, after a comma.
    const llvm::StringRef gap =
        llvm::StringRef(file.text).slice(file.tokens[open.token - 1].end, file.tokens[open.token].begin);
    const std::string comma = "," + (gap.empty() ? " " : gap.str());
    if (form.kind == Kind::host_function) {
      const std::string start = "(tile2cu::runtime::configure(";
      const size_t column = file.column_of(site.callee);
      const llvm::StringRef whole = file.text_of(site.callee, site.last);
      const bool is_long = whole.contains('\n') || column + start.size() + whole.size() > kColumnLimit;
      const bool breaks = is_long && !options_.line_directives && !file.tokens[open.token].directive && gap.empty();
      file.replace(site.callee, open.token, start);
      file.replace(site.configuration_end, site.configuration_end,
                   ")" + (breaks ? ",\n" + std::string(column + 1, ' ') : comma) + callee);
      if (breaks && file.matches(site.configuration_end + 1, {"("}))
        file.refill(site.configuration_end + 1, column + 1 + callee.size(), strlen(");"));
      file.insert_after(site.last, ")");
    } else if (form.kind == Kind::by_address || options_.on_cpu()) {
      file.replace(site.callee, open.token, start_of_launcher(form, callee) + comma);
      file.replace(site.configuration_end, site.configuration_end, ")");
    }
  }
}

}  // namespace tile2cu::frontend
