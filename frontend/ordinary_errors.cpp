#include "frontend/ordinary_errors.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/DiagnosticIDs.h>
#include <clang/Basic/SourceManager.h>

#include "frontend/installation.h"
#include "frontend/tile_code.h"
#include "frontend/words.h"

namespace tile2cu::frontend {
namespace {

using clang::SourceLocation;

/// Whole lines of one file.
struct Lines {
  const clang::FileEntry* file = nullptr;
  unsigned first = 0, last = 0;

  bool contains(const Lines& other) const { return file == other.file && first <= other.first && other.last <= last; }
};

/// What tile2cu has added at the end of the main file, such as exports. nvcc does not see it.
llvm::StringRef appended_text(const clang::SourceManager& sources, const std::string& file) {
  const auto written = llvm::MemoryBuffer::getFile(file);
  llvm::StringRef rest = sources.getBufferData(sources.getMainFileID());
  for (size_t lines = written ? (*written)->getBuffer().count('\n') + 1 : 0; lines > 0; --lines)
    rest = rest.split('\n').second;
  return rest;
}

class ErrorJudge {
 public:
  ErrorJudge(clang::ASTContext& context, const std::string& file)
      : sources_(context.getSourceManager()),
        code_(find_tile_code(context, survey(context), /*with_unused=*/true)),
        appended_(appended_text(sources_, file)) {
    add_declarations(*context.getTranslationUnitDecl());
  }

  bool is_ordinary(const Finding& error) const {
    const SourceLocation place = error.locations.front();
    if (place.isInvalid() || error.id >= clang::diag::DIAG_UPPER_LIMIT) return false;
    if (llvm::any_of(error.locations, [&](SourceLocation each) {
          return each.isValid() && (code_.contains(each) || is_appended(each));
        }))
      return false;
    const SourceLocation written = sources_.getExpansionLoc(place);
    if (sources_.isInSystemHeader(written))
      return !sources_.getFilename(written).starts_with(installation().runtime_include);
    // The preprocessor is the same for all. An error between declarations may have swallowed one of tile code.
    const bool is_preprocessors = error.id >= clang::diag::DIAG_START_LEX && error.id < clang::diag::DIAG_START_PARSE;
    return !is_preprocessors && declaration_around(lines_of(place));
  }

  /// Clang says nothing more of what it has found invalid, and drops the statements that use it.
  bool affects_tile_code(bool has_expected_errors) const {
    bool names_invalid = false;
    std::vector<llvm::StringRef> texts = code_.declarations.texts();
    texts.push_back(appended_);
    for (const llvm::StringRef text : texts)
      for_each_word(text, [&](llvm::StringRef word) { names_invalid |= invalid_names_.contains(word); });
    return names_invalid || (code_.has_errors && !has_expected_errors);
  }

  /// Invalid if it is in a file that Clang has not read.
  SourceLocation locate(const NvccError& error) const {
    const auto file = sources_.getFileManager().getOptionalFileRef(error.file);
    const clang::FileID id = file ? sources_.translateFile(*file) : clang::FileID();
    if (id.isInvalid() || error.line == 0) return {};
    const SourceLocation start = sources_.translateLineCol(id, error.line, 1);
    return start.getLocWithOffset(static_cast<int>(llvm::StringRef(sources_.getCharacterData(start), line_length(start))
                                                       .take_while(clang::isHorizontalWhitespace)
                                                       .size()));
  }

  /// nvcc does not know tile code, nor all forms of its launches.
  bool is_for_nvcc_to_judge(SourceLocation place) const {
    const size_t length = line_length(place);
    return !code_.declarations.overlaps({place, place.getLocWithOffset(static_cast<int>(length))}) &&
           !llvm::StringRef(sources_.getCharacterData(place), length).contains("<<<");
  }

  /// The two compilers may notice a fault of syntax at different tokens.
  bool are_one_error(const Finding& error, SourceLocation nvccs) const {
    const Lines line = lines_of(nvccs);
    const bool is_syntax = error.id < clang::diag::DIAG_START_AST;
    const Lines* around = is_syntax ? declaration_around(lines_of(error.locations.front())) : nullptr;
    return (around && around->contains(line)) || llvm::any_of(error.locations, [&](SourceLocation each) {
             return each.isValid() &&
                    (lines_of(each).contains(line) || lines_of(sources_.getFileLoc(each)).contains(line));
           });
  }

 private:
  bool is_appended(SourceLocation place) const {
    const auto [file, offset] = sources_.getDecomposedExpansionLoc(place);
    return file == sources_.getMainFileID() && offset + appended_.size() >= sources_.getBufferData(file).size();
  }

  size_t line_length(SourceLocation from) const { return std::strcspn(sources_.getCharacterData(from), "\r\n"); }

  Lines lines_of(clang::SourceRange range) const {
    const clang::CharSourceRange written = sources_.getExpansionRange(range);
    return {sources_.getFileEntryForID(sources_.getFileID(written.getBegin())),
            sources_.getSpellingLineNumber(written.getBegin()), sources_.getSpellingLineNumber(written.getEnd())};
  }

  const Lines* declaration_around(const Lines& place) const {
    const auto found = llvm::find_if(declarations_, [&](const Lines& each) { return each.contains(place); });
    return found == declarations_.end() ? nullptr : &*found;
  }

  void add_declarations(const clang::DeclContext& scope) {
    for (const clang::Decl* decl : scope.decls()) {
      if (decl->getSourceRange().isInvalid() || sources_.isInSystemHeader(decl->getLocation())) continue;
      if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl>(decl)) {
        add_declarations(*llvm::cast<clang::DeclContext>(decl));
        continue;
      }
      declarations_.push_back(lines_of(decl->getSourceRange()));
      const auto* named = llvm::dyn_cast<clang::NamedDecl>(decl);
      if (named && named->getIdentifier() && is_invalid(*named)) invalid_names_.insert(named->getName());
    }
  }

  static bool is_invalid(const clang::Decl& decl) {
    const auto has_failed = [](const clang::Decl* each) { return each->isInvalidDecl(); };
    if (const auto* pattern = llvm::dyn_cast<clang::ClassTemplateDecl>(&decl))
      return has_failed(pattern) || has_failed(pattern->getTemplatedDecl()) ||
             llvm::any_of(pattern->specializations(), has_failed);
    return has_failed(&decl) || (decl.getAsFunction() && has_failed(decl.getAsFunction()));
  }

  const clang::SourceManager& sources_;
  TileCode code_;
  llvm::StringRef appended_;
  std::vector<Lines> declarations_;
  llvm::StringSet<> invalid_names_;
};

}  // namespace

void excuse_ordinary_errors(clang::ASTContext& context, const ParseOptions& options, Printer& printer) {
  std::vector<Finding>& findings = printer.findings();
  clang::DiagnosticsEngine& diagnostics = context.getDiagnostics();
  if (llvm::none_of(findings, std::mem_fn(&Finding::is_error)) || diagnostics.hasFatalErrorOccurred()) return;
  const ErrorJudge judge(context, options.file);
  const auto is_ordinary = [&](const Finding& each) { return !each.is_error() || judge.is_ordinary(each); };
  // Calls of kernels leave errors in tile code, and a later parse has them right.
  const bool has_skipped_calls = options.kernel_calls == KernelCalls::skip && printer.saw_expected_error();
  if (!llvm::all_of(findings, is_ordinary) || judge.affects_tile_code(has_skipped_calls)) return;
  const auto opinion = options.ask_nvcc ? options.ask_nvcc() : std::nullopt;
  if (!opinion) return;

  std::vector<std::pair<SourceLocation, std::string>> refused;
  for (const NvccError& error : *opinion) {
    const SourceLocation place = judge.locate(error);
    if (place.isValid() && judge.is_for_nvcc_to_judge(place)) refused.emplace_back(place, error.message);
  }
  std::erase_if(findings, [&](const Finding& each) {
    return each.is_error() && llvm::none_of(llvm::make_first_range(refused),
                                            [&](SourceLocation at) { return judge.are_one_error(each, at); });
  });
  if (!options.warns || llvm::any_of(findings, std::mem_fn(&Finding::is_error))) return;
  for (const auto& [place, message] : refused) {
    if (context.getSourceManager().isInSystemHeader(place)) continue;
    diagnostics.Report(place, diagnostics.getCustomDiagID(clang::DiagnosticsEngine::Warning, "nvcc refuses this: %0"))
        << message;
  }
}

}  // namespace tile2cu::frontend
