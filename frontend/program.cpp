// Most programs are parsed once. More parses are needed when the program tests `__CUDA_ARCH__`, when macros have to be
// written out, when tile code calls a kernel, and for --export.
#include "frontend/program.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Expr.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/Support/FileSystem.h>

#include "frontend/guards/layout_guards.h"
#include "frontend/guards/macro_guards.h"
#include "frontend/hint_checks.h"
#include "frontend/parse.h"
#include "frontend/precompiled.h"
#include "frontend/rewrite/rewriter.h"
#include "frontend/spelling.h"
#include "ir/base/activity.h"

namespace tile2cu::frontend {
namespace {

constexpr int kMaxMacroDepth = 16;

ir::Location location_of(const clang::FunctionDecl& kernel) {
  const clang::SourceManager& sources = kernel.getASTContext().getSourceManager();
  const clang::SourceLocation where = sources.getExpansionLoc(kernel.getLocation());
  const auto [file, offset] = sources.getDecomposedLoc(where);
  const int column = static_cast<int>(sources.getColumnNumber(file, offset));
  const llvm::StringRef rest = sources.getBufferData(file).substr(offset + 1 - column);
  return std::make_shared<ir::Statement>(
      ir::Statement{.file = sources.getFilename(where).str(),
                    .line = static_cast<int>(sources.getPresumedLineNumber(where)),
                    .column = column,
                    .source_line = rest.substr(0, rest.find_first_of("\r\n")).str()});
}

std::map<std::string, std::string> definitions_in(llvm::ArrayRef<std::string> flags) {
  std::map<std::string, std::string> definitions;
  for (llvm::StringRef flag : flags) {
    if (flag.consume_front("-U")) definitions.erase(flag.str());
    if (!flag.consume_front("-D")) continue;
    const auto [name, value] = flag.split('=');
    definitions[name.str()] = flag.contains('=') ? value : "1";
  }
  return definitions;
}

class Reader {
 public:
  explicit Reader(const ProgramOptions& options) : options_(options), parsing_(options.parsing) {
    if (!options.lowering.strict) parsing_.kernel_calls = KernelCalls::skip;
  }

  std::optional<Program> read() {
    if (!add_tuned_copies() || !add_exports() || !rewrite() || !lower()) return std::nullopt;
    return finish();
  }

  std::optional<Program> read_alone() {
    if (!add_export_probe(parsing_, options_.exporting) || !rewrite()) return std::nullopt;
    if (!first_unit_ || host_depends_on_architecture_) return Program();
    if (!lower_all(*first_unit_, *options_.targets.front())) return std::nullopt;
    program_.text = export_kernels_alone(first_unit_->getASTContext(), options_, program_.instances).value_or("");
    return has_errors(*first_unit_) ? std::nullopt : std::optional(finish());
  }

 private:
  Program finish() {
    std::set<std::string> taken;
    for (KernelInstance& instance : program_.instances) {
      const std::string stem = instance.name.identifier;
      for (int number = 2; !taken.insert(instance.name.identifier).second; ++number) {
        instance.name.identifier = stem + "_" + std::to_string(number);
      }
    }
    return std::move(program_);
  }

  bool add_tuned_copies() {
    if (llvm::none_of(options_.tuned, std::mem_fn(&TunedFunction::has_copies))) return true;
    auto functions = add_winners(parsing_, *options_.targets.front(), options_.tuned);
    if (!functions) return false;
    program_.functions_with_winners = *std::move(functions);
    return true;
  }

  bool add_exports() {
    if (!options_.exporting.any()) return true;
    std::optional<Exported> exported = export_functions(options_, parsing_);
    if (!exported) return false;
    parsing_.contents[parsing_.file] = std::move(exported->source);
    program_.header = std::move(exported->header);
    return true;
  }

  bool rewrite() {
    for (int depth = 0; depth < kMaxMacroDepth; ++depth) {
      Rewriter rewriter(options_.rewriting);
      if (!gather_edits(rewriter)) return false;
      const auto expanded = rewriter.expand_macros();
      if (expanded.empty()) {
        program_.text = rewriter.finish(definitions_in(parsing_.flags), all_guards(), program_.macros_ever_defined);
        parsing_.contents[parsing_.file] = rewriter.main_file().text;
        return true;
      }
      for (const auto& [name, text] : expanded) parsing_.contents[name] = text;
    }
    llvm::errs() << parsing_.file << ": error: a kernel or launch lies within more than " << kMaxMacroDepth
                 << " macros; write it out\n";
    return false;
  }

  bool gather_edits(Rewriter& rewriter) {
    first_unit_.reset();
    addresses_.clear();
    guards_ = {};
    common_layouts_.reset();
    first_unit_ = add_parse(rewriter, *options_.targets.front(), /*host_side=*/false);
    if (!first_unit_) return false;
    const size_t first_count = addresses_.size();
    tests_architecture_ = rewriter.tests_architecture();
    host_depends_on_architecture_ = rewriter.host_depends_on_architecture();
    if (host_depends_on_architecture_) {
      if (!add_parse(rewriter, *options_.targets.front(), /*host_side=*/true)) return false;
      for (const ir::Target* target : llvm::drop_begin(options_.targets)) {
        if (!add_parse(rewriter, *target, /*host_side=*/false)) return false;
      }
    }
    if (calls_kernels_ || addresses_.size() > first_count) first_unit_.reset();
    return true;
  }

  std::unique_ptr<clang::ASTUnit> add_parse(Rewriter& rewriter, const ir::Target& target, bool host_side) {
    ParseOptions parsing = parsing_;
    parsing.host_side = host_side;
    SourceMap map = rewriter.new_map();
    MacroRecord macros;
    auto unit = parse(parsing, target, [&](clang::Preprocessor& preprocessor) {
      return std::make_unique<clang::PPChainedCallbacks>(map.observe(preprocessor), macros.observe(preprocessor));
    });
    if (!unit) return nullptr;
    parsing_.warns = false;
    calls_kernels_ |= skipped_kernel_calls(*unit);
    const Survey found = survey(unit->getASTContext());
    rewriter.add(found, map, calls_kernels_);
    for (const clang::FunctionDecl* instance : found.instances) {
      if (const auto address = spell_address(*instance)) addresses_.insert(*address);
    }
    note_files_and_macros(*unit);
    if (options_.rewriting.replaces_kernels()) add_guards(*unit, found, macros);
    program_.functions.insert(found.global_functions.begin(), found.global_functions.end());
    return has_errors(*unit) ? nullptr : std::move(unit);
  }

  void add_guards(clang::ASTUnit& unit, const Survey& found, const MacroRecord& macros) {
    // A kernel that only tile code calls has no instance in this parse.
    const TileCode code = find_tile_code(unit.getASTContext(), found, /*with_unused=*/calls_kernels_);
    add_macro_guards(macros, code, unit.getPreprocessor(), guards_);
    const auto layouts = [&](llvm::ArrayRef<clang::QualType> types) {
      return layout_guards(types, unit.getASTContext(), unit.getPreprocessor());
    };
    for (const auto& guard : layouts(code.parameter_types)) guards_.layouts.insert(guard);
    // Device code may keep a type to itself, and have it depend on the architecture.
    const GuardList others = layouts(code.measured_types);
    if (!common_layouts_) common_layouts_ = others;
    common_layouts_->remove_if([&](const auto& guard) { return !others.contains(guard.first); });
  }

  const Guards& all_guards() {
    for (const auto& guard : common_layouts_.value_or(GuardList())) guards_.layouts.insert(guard);
    return guards_;
  }

  void note_files_and_macros(clang::ASTUnit& unit) {
    const clang::SourceManager& sources = unit.getSourceManager();
    for (const auto& entry : llvm::make_range(sources.fileinfo_begin(), sources.fileinfo_end())) {
      llvm::SmallString<256> path;
      if (!llvm::sys::fs::real_path(entry.first.getName(), path)) program_.dependencies.emplace(path);
    }
    program_.dependencies.merge(precompiled_files(unit.getPreprocessor()));
    for (const clang::IdentifierInfo* macro : llvm::make_first_range(unit.getPreprocessor().macros())) {
      if (macro->getName().starts_with("_")) continue;
      program_.macros_ever_defined.emplace(macro->getName());
      if (macro->hasMacroDefinition()) program_.macros.emplace(macro->getName());
    }
  }

  bool lower() {
    std::unique_ptr<clang::ASTUnit> unit = std::move(first_unit_);
    // Instances that only another parse saw, such as the host's, are asked for at the end of the file.
    std::string& text = parsing_.contents[parsing_.file];
    text += "\n\ninline void tile2cu_instantiate() {\n";
    for (const std::string& address : addresses_) text += "  (void)" + address + ";\n";
    text += "}\n";
    if (calls_kernels_) parsing_.kernel_calls = KernelCalls::accept;

    for (const ir::Target* target : options_.targets) {
      if (!unit) unit = parse(parsing_, *target);
      if (!unit || !lower_all(*unit, *target)) return false;
      if (tests_architecture_) unit.reset();
    }
    return true;
  }

  bool lower_all(clang::ASTUnit& unit, const ir::Target& target) {
    clang::ASTContext& context = unit.getASTContext();
    const Survey found = survey(context);
    for (const clang::CallExpr* call : found.calls_from_host) {
      clang::DiagnosticsEngine& diagnostics = unit.getDiagnostics();
      diagnostics.Report(call->getBeginLoc(), diagnostics.getCustomDiagID(
                                                  clang::DiagnosticsEngine::Error,
                                                  "host code must launch a tile kernel, as in kernel<<<grid>>>(...)"));
    }
    llvm::append_range(program_.warnings, check_hints(context, options_.targets));
    const KernelNames names(found);
    LowerOptions lowering = options_.lowering;
    lowering.on_cpu = options_.rewriting.on_cpu();
    lowering.line_directives = options_.rewriting.line_directives;
    lowering.preprocessor = &unit.getPreprocessor();
    lowering.routine_names = &routine_names_;
    for (const clang::FunctionDecl* instance : found.instances) {
      const auto name = names.name_of(*instance);
      if (!name) continue;
      auto kernel = ir::in_activity("frontend", qualified_name(*instance), location_of(*instance),
                                    [&] { return lower_kernel(context, *instance, target, lowering); });
      if (!kernel) continue;
      const auto [known, is_new] = by_launcher_.try_emplace(name->launcher_key(), program_.instances.size());
      if (is_new) program_.instances.push_back({*name});
      auto& kernels = program_.instances[known->second].kernels;
      if (kernels.empty() || &kernels.back()->target() != &target) kernels.push_back(std::move(kernel));
    }
    return !has_errors(unit);
  }

  const ProgramOptions& options_;
  ParseOptions parsing_;
  Program program_;
  /// The parse for the first target, if the kernels can be lowered from it.
  std::unique_ptr<clang::ASTUnit> first_unit_;
  /// Of the instances that any parse has seen.
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>> addresses_;
  Guards guards_;
  /// Of other types than parameters, as far as all parses agree.
  std::optional<GuardList> common_layouts_;
  std::map<std::string, size_t> by_launcher_;
  std::map<std::string, std::string> routine_names_;
  bool tests_architecture_ = false, host_depends_on_architecture_ = false, calls_kernels_ = false;
};

}  // namespace

std::optional<Program> read_program(const ProgramOptions& options) {
  return ir::in_activity("frontend", "", nullptr, [&] { return Reader(options).read(); });
}

std::optional<Program> read_kernels_alone(const ProgramOptions& options) {
  return ir::in_activity("frontend", "", nullptr, [&] { return Reader(options).read_alone(); });
}

}  // namespace tile2cu::frontend
