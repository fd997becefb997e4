#include "frontend/precompiled.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/VirtualFileSystem.h>

#include "cache/cache.h"
#include "frontend/hints.h"
#include "frontend/installation.h"
#include "frontend/invocation.h"
#include "frontend/lookups.h"
#include "frontend/rewrite/source_file.h"
#include "ir/base/text.h"

namespace tile2cu::frontend {
namespace {

constexpr llvm::StringLiteral kPrecompiledName = "/<precompiled headers>";

/// What it takes to tell whether the headers suit a program. Each list has a line break before and after every item.
struct Precompiled {
  std::string path;
  /// Every identifier in them; the names that they include or ask for; and the real paths of the files.
  std::string words, names, files;
};

std::map<std::vector<std::string>, std::optional<Precompiled>>& known_precompiled() {
  static std::map<std::vector<std::string>, std::optional<Precompiled>> known;
  return known;
}

bool lists(llvm::StringRef list, llvm::StringRef item) { return list.contains(cat("\n", item, "\n")); }

std::string real_path_of(const llvm::Twine& path) {
  llvm::SmallString<256> real;
  return llvm::sys::fs::real_path(path, real) ? "" : real.str().str();
}

class NameCollector : public clang::PPCallbacks {
 public:
  explicit NameCollector(std::set<std::string>& names) : names_(names) {}

  void InclusionDirective(clang::SourceLocation, const clang::Token&, llvm::StringRef name, bool,
                          clang::CharSourceRange, clang::OptionalFileEntryRef, llvm::StringRef folder, llvm::StringRef,
                          const clang::Module*, bool, clang::SrcMgr::CharacteristicKind) override {
    // That folder is searched before the program's.
    if (!folder.starts_with(installation().runtime_include)) names_.emplace(name);
  }

  void HasInclude(clang::SourceLocation, llvm::StringRef name, bool, clang::OptionalFileEntryRef,
                  clang::SrcMgr::CharacteristicKind) override {
    names_.emplace(name);
  }

 private:
  std::set<std::string>& names_;
};

class PrecompileAction : public clang::GeneratePCHAction {
 public:
  explicit PrecompileAction(const OutputCompiler& compiler) : compiler_(compiler) {}

  llvm::json::Object notes;

 protected:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef file) override {
    note_lookups_of(compiler);
    accept_hints(compiler.getPreprocessor());
    compiler.getPreprocessor().addPPCallbacks(std::make_unique<NameCollector>(names_));
    std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
    consumers.push_back(make_consumer(compiler.getSourceManager(), compiler_));
    if (!consumers.emplace_back(GeneratePCHAction::CreateASTConsumer(compiler, file))) return nullptr;
    return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
  }

  void EndSourceFileAction() override {
    const clang::SourceManager& sources = getCompilerInstance().getSourceManager();
    std::string words = "\n", files = "\n";
    for (const auto& identifier : getCompilerInstance().getPreprocessor().getIdentifierTable())
      words += cat(identifier.getKey(), "\n");
    for (const auto& entry : llvm::make_range(sources.fileinfo_begin(), sources.fileinfo_end()))
      files += real_path_of(entry.first.getName()) + "\n";
    if (llvm::json::isUTF8(files))
      notes = llvm::json::Object{{"words", words}, {"names", join(names_, "\n")}, {"files", files}};
  }

 private:
  const OutputCompiler& compiler_;
  std::set<std::string> names_;
};

/// Adds the slow ones among the library headers that a file starts with, also by way of a header beside it. Gives
/// whether the file has nothing else.
bool add_slow_headers(const ParseOptions& options, const std::filesystem::path& path, std::set<std::string>& headers,
                      int depth = 0) {
  constexpr int kMostNested = 4;
  const auto given = options.contents.find(path);
  const auto buffer = llvm::MemoryBuffer::getFile(path.string());
  if (depth > kMostNested || (given == options.contents.end() && !buffer)) return false;
  const SourceFile file("", "", given != options.contents.end() ? given->second : (*buffer)->getBuffer().str());
  size_t hash = file.matches(0, {"#", "pragma", "once"}) ? 3 : 0;
  for (; file.matches(hash, {"#", "include"}) && file.last_of_directive(hash) > hash + 1;
       hash = file.last_of_directive(hash) + 1) {
    const llvm::StringRef written = file.text_of(hash + 2, file.last_of_directive(hash)), name = written.trim("<>\"");
    if (llvm::is_contained({"cuda_bf16.h", "cuda_fp16.h", "cuda_fp8.h", "cuda_tile.h", "tile2cu/tile.h", "iostream",
                            "random", "vector"},
                           name) &&
        written.starts_with("<")) {
      headers.emplace(name);
    } else if (llvm::is_contained({"<tile2cu/fft.h>", "<tile2cu/solvers.h>", "<tile2cu/complex.h>"}, written)) {
      headers.emplace("tile2cu/tile.h");
    } else if (written.starts_with("\"")) {
      if (!add_slow_headers(options, path.parent_path() / name.str(), headers, depth + 1)) return false;
    } else if (!written.starts_with("<") || (name.contains('.') && name != "cuda_runtime.h")) {
      return false;
    }
  }
  return hash + 1 == file.tokens.size();
}

std::string text_to_precompile(const ParseOptions& options) {
  std::set<std::string> headers;
  add_slow_headers(options, options.file, headers);
  if (headers.contains("tile2cu/tile.h")) headers.erase("cuda_tile.h");
  if (headers.contains("random")) headers.erase("vector");
  return join(headers, "", [](const std::string& name) { return cat("#include <", name, ">\n"); });
}

/// Empty if the flag is about no macro.
llvm::StringRef macro_of(llvm::StringRef flag) {
  return flag.consume_front("-D") || flag.consume_front("-U") ? flag.take_while(is_word_character) : "";
}

/// A flag that the headers are precompiled with. The others are checked to make no difference.
bool is_for_headers(llvm::StringRef flag) {
  const llvm::StringRef macro = macro_of(flag);
  if (macro.empty()) return !flag.starts_with("-I") && !flag.starts_with("--include=");
  return macro == "NDEBUG" || macro.starts_with("_") || macro.starts_with("CUDA") || macro.starts_with("TILE2CU_");
}

bool makes_no_difference(llvm::StringRef flag, const Precompiled& headers) {
  const llvm::StringRef macro = macro_of(flag);
  // hide_macros.h keeps single capitals from them.
  if (!macro.empty()) return (macro.size() == 1 && llvm::isUpper(macro.front())) || !lists(headers.words, macro);
  if (!flag.consume_front("-I")) return true;
  return llvm::all_of(llvm::split(headers.names, '\n'), [&](llvm::StringRef name) {
    const std::string path = cat(flag, "/", name);
    cache::note_input(path);
    return !llvm::sys::fs::is_regular_file(path) || lists(headers.files, real_path_of(path));
  });
}

const std::optional<Precompiled>& precompile(ParseOptions options, const ir::Target& target, const std::string& text) {
  static const std::optional<Precompiled> kNone;
  std::erase_if(options.flags, std::not_fn(is_for_headers));
  options.file = "/dev/null";
  options.warns = false;
  clang::DiagnosticOptions diagnostic_options;
  diagnostic_options.Warnings = {"no-unknown-cuda-version"};
  const auto diagnostics = clang::CompilerInstance::createDiagnostics(
      *llvm::vfs::getRealFileSystem(), diagnostic_options, new clang::IgnoringDiagConsumer);
  const auto invocation = make_invocation(options, target, *diagnostics);
  if (!invocation) return kNone;
  clang::FrontendOptions& frontend = invocation->getFrontendOpts();
  frontend.Inputs = {clang::FrontendInputFile(kPrecompiledName, frontend.Inputs.front().getKind())};
  frontend.ProgramAction = clang::frontend::GeneratePCH;
  invocation->getLangOpts().PCHInstantiateTemplates = true;
  invocation->getLangOpts().CUID.clear();
  invocation->getCodeGenOpts().DebugCompilationDir.clear();
  invocation->getCodeGenOpts().CoverageCompilationDir.clear();
  invocation->getDiagnosticOpts().ShowCarets = false;
  add_file_in_memory(*invocation, kPrecompiledName, text);

  std::vector<std::string> key = invocation->getCC1CommandLine();
  llvm::append_values(key, text, target.name.str(), cat(options.compiler.is_clang()));
  for (const auto& folder : invocation->getHeaderSearchOpts().UserEntries)
    key.push_back(std::filesystem::absolute(folder.Path));
  const auto [known, is_new] = known_precompiled().try_emplace(key);
  if (!is_new) return known->second;
  const auto product = cache::find_or_make(key, "headers.pch", [&](const std::string& path) {
    frontend.OutputFile = path;
    frontend.UseTemporary = false;
    clang::CompilerInstance compiler(invocation);
    compiler.createVirtualFileSystem();
    compiler.createDiagnostics(new clang::IgnoringDiagConsumer);
    PrecompileAction action(options.compiler);
    compiler.ExecuteAction(action);
    const bool is_done = !compiler.getDiagnostics().hasErrorOccurred() && !action.notes.empty();
    return is_done ? std::optional(std::move(action.notes)) : std::nullopt;
  });
  if (!product) return kNone;
  const auto note = [&](llvm::StringRef name) { return product->notes.getString(name).value_or("").str(); };
  return known->second = Precompiled{product->held_path, note("words"), note("names"), note("files")};
}

}  // namespace

void use_precompiled_headers(clang::CompilerInvocation& invocation, const ParseOptions& options,
                             const ir::Target& target, bool is_main_file_first) {
  const std::optional<Precompiled>& headers =
      precompile(options, target, is_main_file_first ? text_to_precompile(options) : "");
  const auto suits = [&](llvm::StringRef flag) { return is_for_headers(flag) || makes_no_difference(flag, *headers); };
  if (!headers || !llvm::all_of(options.flags, suits)) return;
  clang::PreprocessorOptions& preprocessing = invocation.getPreprocessorOpts();
  preprocessing.Includes.erase(preprocessing.Includes.begin(), end_of_prelude(invocation));
  preprocessing.ImplicitPCHInclude = headers->path;
  // The cache has done that.
  preprocessing.DisablePCHOrModuleValidation = clang::DisableValidationForModuleKind::PCH;
}

std::set<std::string> precompiled_files(const clang::Preprocessor& preprocessor) {
  std::set<std::string> files;
  for (const auto& [key, headers] : known_precompiled()) {
    if (!headers || headers->path != preprocessor.getPreprocessorOpts().ImplicitPCHInclude) continue;
    for (const llvm::StringRef file : llvm::split(headers->files, '\n')) files.emplace(file);
  }
  files.erase("");
  return files;
}

}  // namespace tile2cu::frontend
