#include "frontend/compiler_macros.h"

#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>

#include "frontend/words.h"
#include "ir/base/text.h"

namespace tile2cu::frontend {
namespace {

constexpr llvm::StringLiteral kOtherName = "__tile2cu_predefined_", kEndOfPrelude = "__tile2cu_end_of_prelude";

/// Exchanges definitions whenever the preprocessor passes between the program and a system header. It touches only
/// what the program names, since the macros of system headers expand to Clang's own in the program's text too.
class Imitator : public clang::PPCallbacks {
 public:
  Imitator(clang::Preprocessor& preprocessor, const OutputCompiler& compiler)
      : preprocessor_(preprocessor), sources_(preprocessor.getSourceManager()), compiler_(compiler) {}

  void FileChanged(clang::SourceLocation location, FileChangeReason, clang::SrcMgr::CharacteristicKind kind,
                   clang::FileID) override {
    const clang::FileID file = sources_.getFileID(location);
    const bool is_program = !clang::SrcMgr::isSystem(kind) && sources_.getFileEntryForID(file);
    if (std::exchange(in_program_, is_program) != is_program) {
      for (Hidden& hidden : hidden_) exchange(hidden, location);
    }
    if (!is_program || !preprocessor_.isMacroDefined(kEndOfPrelude) || !scanned_.insert(file).second) return;
    const auto consider = [&](llvm::StringRef name) {
      if (considered_.insert(name).second) imitate(name, location);
    };
    // Macros such as __GNUC_PREREQ test these.
    for (const char* name : {"__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"}) consider(name);
    for_each_word(sources_.getBufferData(file), consider);
  }

 private:
  struct Hidden {
    clang::IdentifierInfo* name;
    /// What the other side sees; null for undefined.
    clang::MacroInfo* definition;
  };

  void imitate(llvm::StringRef word, clang::SourceLocation location) {
    const auto real = compiler_.macros.find(word.str());
    const bool is_defined = real != compiler_.macros.end();
    if (!is_defined && !word.starts_with("_")) return;
    clang::IdentifierInfo* name = preprocessor_.getIdentifierInfo(word);
    const clang::MacroInfo* own = preprocessor_.getMacroInfo(name);
    // Clang's driver defines this one, for the one architecture of the parse.
    const bool is_drivers = word == "__CUDA_ARCH_LIST__";
    if (!is_drivers && (is_defined ? own && !may_replace(*own, real->second) : !own || !may_hide(word, *own))) return;
    clang::MacroInfo* definition = preprocessor_.getMacroInfo(preprocessor_.getIdentifierInfo(cat(kOtherName, word)));
    exchange(hidden_.emplace_back(Hidden{name, definition}), location);
  }

  bool is_predefined(const clang::MacroInfo& macro) const {
    return !macro.isBuiltinMacro() && sources_.isWrittenInBuiltinFile(macro.getDefinitionLoc());
  }

  /// Types and floating limits differ only in their spelling.
  bool may_replace(const clang::MacroInfo& own, llvm::StringRef value) const {
    return is_predefined(own) && (value.starts_with("\"") || llvm::all_of(value.rtrim('L'), llvm::isDigit));
  }

  bool may_hide(llvm::StringRef name, const clang::MacroInfo& own) const {
    if (!compiler_.is_known || name.starts_with("__CUDA_ARCH")) return false;
    if (name != "__has_feature" && name != "__has_extension") return is_predefined(own) && own.isObjectLike();
    constexpr int kFirstGccWithThem = 14;
    const auto version = compiler_.macros.find("__GNUC__");
    int major = 0;
    return !compiler_.is_clang() && version != compiler_.macros.end() && llvm::to_integer(version->second, major) &&
           major < kFirstGccWithThem;
  }

  void exchange(Hidden& hidden, clang::SourceLocation location) {
    clang::MacroInfo* shown = std::exchange(hidden.definition, preprocessor_.getMacroInfo(hidden.name));
    if (shown) {
      preprocessor_.appendDefMacroDirective(hidden.name, shown, location);
    } else if (hidden.definition) {
      auto* removal = preprocessor_.getPreprocessorAllocator().Allocate<clang::UndefMacroDirective>();
      preprocessor_.appendMacroDirective(hidden.name, std::construct_at(removal, location));
    }
  }

  clang::Preprocessor& preprocessor_;
  const clang::SourceManager& sources_;
  const OutputCompiler& compiler_;
  llvm::DenseSet<clang::FileID> scanned_;
  llvm::StringSet<> considered_;
  std::vector<Hidden> hidden_;
  bool in_program_ = false;
};

class OverrideWarner : public clang::PPCallbacks {
 public:
  explicit OverrideWarner(clang::Preprocessor& preprocessor) : preprocessor_(preprocessor) {}

  void MacroDefined(const clang::Token& token, const clang::MacroDirective* directive) override {
    const clang::SourceManager& sources = preprocessor_.getSourceManager();
    const clang::IdentifierInfo* name = token.getIdentifierInfo();
    const clang::MacroInfo& macro = *directive->getMacroInfo();
    if (sources.isWrittenInCommandLineFile(token.getLocation())) {
      given_[name] = &macro;
      return;
    }
    const clang::MacroInfo* given = given_.lookup(name);
    if (!given || sources.isInSystemHeader(token.getLocation()) ||
        macro.isIdenticalTo(*given, preprocessor_, /*Syntactically=*/true))
      return;
    given_.erase(name);
    clang::DiagnosticsEngine& diagnostics = preprocessor_.getDiagnostics();
    diagnostics.Report(token.getLocation(),
                       diagnostics.getCustomDiagID(clang::DiagnosticsEngine::Warning,
                                                   "this definition overrides the value that -D or --tuning gave %0; "
                                                   "put it between '#ifndef %1' and '#endif'"))
        << name << name->getName();
  }

  void MacroUndefined(const clang::Token& token, const clang::MacroDefinition&, const clang::MacroDirective*) override {
    if (preprocessor_.getSourceManager().isWrittenInCommandLineFile(token.getLocation()))
      given_.erase(token.getIdentifierInfo());
  }

 private:
  clang::Preprocessor& preprocessor_;
  llvm::DenseMap<const clang::IdentifierInfo*, const clang::MacroInfo*> given_;
};

}  // namespace

std::string declare_compiler_macros(const OutputCompiler& compiler) {
  return join(compiler.macros, "",
              [](const auto& macro) { return cat("#define ", kOtherName, macro.first, " ", macro.second, "\n"); }) +
         cat("#define ", kEndOfPrelude, "\n");
}

void imitate_compiler(clang::Preprocessor& preprocessor, const OutputCompiler& compiler) {
  preprocessor.addPPCallbacks(std::make_unique<Imitator>(preprocessor, compiler));
}

void warn_of_overridden_macros(clang::Preprocessor& preprocessor) {
  preprocessor.addPPCallbacks(std::make_unique<OverrideWarner>(preprocessor));
}

}  // namespace tile2cu::frontend
