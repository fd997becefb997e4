#include "frontend/rewrite/source_map.h"

#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Preprocessor.h>

#include "frontend/rewrite/macro_expansion.h"

namespace tile2cu::frontend {

class SourceMap::Observer : public clang::PPCallbacks {
 public:
  explicit Observer(SourceMap& map) : map_(map) {}

  void InclusionDirective(clang::SourceLocation hash, const clang::Token&, llvm::StringRef, bool is_angled,
                          clang::CharSourceRange, clang::OptionalFileEntryRef file, llvm::StringRef, llvm::StringRef,
                          const clang::Module*, bool, clang::SrcMgr::CharacteristicKind) override {
    latest_ = nullptr;
    const auto position = map_.position(hash);
    if (!position || !file) return;
    latest_ = &position->file->includes[position->token];
    latest_->real_path = real_path(*file);
    latest_->is_angled = is_angled;
  }

  void LexedFileChanged(clang::FileID id, LexedFileChangeReason reason, clang::SrcMgr::CharacteristicKind kind,
                        clang::FileID, clang::SourceLocation) override {
    SourceFile::Include* include = std::exchange(latest_, nullptr);
    const clang::SourceManager& sources = map_.sources();
    const auto entry = sources.getFileEntryRefForID(id);
    if (reason != LexedFileChangeReason::EnterFile || clang::SrcMgr::isSystem(kind) || !entry) return;
    if (!include && id != sources.getMainFileID()) return;
    std::unique_ptr<SourceFile>& file = include ? include->entered : map_.main_file_;
    if (!file) {
      file = std::make_unique<SourceFile>(entry->getName().str(), real_path(*entry), sources.getBufferData(id).str());
      file->is_changed = sources.isFileOverridden(&entry->getFileEntry());
    }
    map_.files_[id] = file.get();
  }

 private:
  std::string real_path(clang::FileEntryRef file) const {
    return map_.sources().getFileManager().getCanonicalName(file).str();
  }

  SourceMap& map_;
  SourceFile::Include* latest_ = nullptr;
};

std::unique_ptr<clang::PPCallbacks> SourceMap::observe(clang::Preprocessor& preprocessor) {
  preprocessor_ = &preprocessor;
  return std::make_unique<Observer>(*this);
}

const clang::SourceManager& SourceMap::sources() const { return preprocessor_->getSourceManager(); }

std::optional<Position> SourceMap::position(clang::SourceLocation location) const {
  if (location.isInvalid() || location.isMacroID()) return std::nullopt;
  const auto [id, offset] = sources().getDecomposedLoc(location);
  SourceFile* file = files_.lookup(id);
  const auto token = file ? file->token_at(offset) : std::nullopt;
  return token ? std::optional(Position{file, *token}) : std::nullopt;
}

std::optional<Expansion> SourceMap::expansion(clang::SourceLocation location) const {
  const clang::SourceLocation use = sources().getExpansionLoc(location);
  const auto name = position(use);
  if (location.isFileID() || !name) return std::nullopt;
  const auto edit = expand_once(*preprocessor_, use, *name->file, name->token);
  return edit ? std::optional(Expansion{name->file, *edit}) : std::nullopt;
}

std::optional<Position> SourceMap::require(clang::SourceLocation location, std::vector<Expansion>& expansions) const {
  if (const auto found = position(location)) return found;
  if (auto expanded = expansion(location)) {
    expansions.push_back(*std::move(expanded));
  } else if (location.isMacroID()) {
    error(location, "cannot translate this within a macro; write it out");
  } else {
    error(location, "cannot translate a file that the command line includes; use #include");
  }
  return std::nullopt;
}

void SourceMap::error(clang::SourceLocation location, const std::string& message) const {
  clang::DiagnosticsEngine& diagnostics = preprocessor_->getDiagnostics();
  diagnostics.Report(location, diagnostics.getCustomDiagID(clang::DiagnosticsEngine::Error, "%0")) << message;
}

}  // namespace tile2cu::frontend
