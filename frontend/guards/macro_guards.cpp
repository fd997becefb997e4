// Tile code depends on the macros that it expands, on the conditionals within and around it, and in turn on whatever
// decides those. A macro is guarded by its value, and a conditional by repeating its condition, so that another version
// of a compiler passes as long as it takes the same branch.
#include "frontend/guards/macro_guards.h"

#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/StringExtras.h>

#include "frontend/rewrite/source_file.h"
#include "frontend/words.h"
#include "ir/base/text.h"

namespace tile2cu::frontend {
namespace {

using clang::IdentifierInfo;
using clang::MacroInfo;
using clang::SourceLocation;

/// Whether text that was skipped has a tile kernel, or launches, overloads or specialises one of `names`.
bool adds_to_tile_code(const SourceFile& text, const llvm::StringSet<>& names) {
  const bool has_launch = llvm::StringRef(text.text).contains("<<<");
  bool is_template = false, is_expression = false;
  for (size_t index = 1; index + 1 < text.tokens.size(); ++index) {
    const llvm::StringRef word = text.tokens[index].text, next = text.tokens[index + 1].text;
    const RawToken& before = text.tokens[index - 1];
    if (text.tokens[index].directive) continue;
    if (word == "__tile_global__" || (has_launch && names.contains(word) && (next == "<<<" || next == "<")))
      return true;
    const bool follows_type = !before.directive && (before.kind == clang::tok::raw_identifier ||
                                                    llvm::is_contained({">", "*", "&"}, before.text));
    if (names.contains(word) && follows_type && !is_expression && (next == "(" || (next == "<" && is_template)))
      return true;
    is_template |= word == "template";
    is_expression |= !is_template && llvm::is_contained({"=", "+=", "<<", "return", "else", "("}, word);
    if (word == ";" || word == "{" || word == "}") is_template = is_expression = false;
  }
  return false;
}

class MacroGuardWriter {
 public:
  MacroGuardWriter(const MacroRecord& record, clang::Preprocessor& preprocessor, Guards& guards)
      : record_(record), preprocessor_(preprocessor), sources_(preprocessor.getSourceManager()), guards_(guards) {}

  void write(const TileCode& code) {
    for (const Conditional& conditional : record_.conditionals) {
      if (code.declarations.overlaps(conditional.range) || code.inclusions.overlaps(conditional.range))
        depend_on(conditional);
    }
    for (const clang::SourceRange range : record_.skipped) {
      const auto text = clang::Lexer::getSourceText(clang::CharSourceRange::getCharRange(range), sources_, {});
      if (!adds_to_tile_code(SourceFile("", "", text.str()), code.overloadable)) continue;
      // The range starts at the `#`, and a conditional at the word after it.
      const SourceLocation within = range.getBegin().getLocWithOffset(static_cast<int>(text.find('\n')));
      for (const Conditional* conditional : conditionals_around(within)) depend_on(*conditional);
    }
    for (const MacroUse& use : record_.expansions) {
      if (!code.contains(use.location) || only_specifies(use.definition)) continue;
      note_file(use);
      depend_on(use);
    }
  }

 private:
  bool is_given(const MacroInfo* macro) const {
    return macro && !macro->isBuiltinMacro() && sources_.isWrittenInCommandLineFile(macro->getDefinitionLoc());
  }

  bool is_library(const MacroInfo* macro) const {
    return macro && !is_given(macro) &&
           (macro->isBuiltinMacro() || sources_.isInSystemHeader(macro->getDefinitionLoc()));
  }

  /// Whether the program leaves it alone from there to its end.
  bool lasts(const MacroUse& use) const {
    for (const auto* step = preprocessor_.getLocalMacroDirectiveHistory(use.name); step != use.directive;
         step = step->getPrevious()) {
      if (!is_compilers(*use.name)) return false;
    }
    return preprocessor_.getMacroInfo(use.name) == use.definition;
  }

  /// These come and go at the borders of system headers.
  bool is_compilers(const IdentifierInfo& name) const {
    const auto* step = preprocessor_.getLocalMacroDirectiveHistory(&name);
    while (step && step->getPrevious()) step = step->getPrevious();
    return step && is_library(step->getMacroInfo());
  }

  /// Such a macro does not change what code computes.
  bool only_specifies(const MacroInfo* macro, int depth = 0) const {
    constexpr int kMaxDepth = 8;
    if (!macro || macro->tokens_empty() || macro->isFunctionLike() || depth > kMaxDepth) return false;
    return llvm::all_of(macro->tokens(), [&](const clang::Token& token) {
      const IdentifierInfo* name = token.getIdentifierInfo();
      return is_part_of_specifier(preprocessor_.getSpelling(token)) ||
             (name && only_specifies(preprocessor_.getMacroInfo(name), depth + 1));
    });
  }

  std::vector<const Conditional*> conditionals_around(SourceLocation place) const {
    std::vector<const Conditional*> found;
    for (; place.isValid(); place = sources_.getIncludeLoc(sources_.getFileID(place))) {
      place = sources_.getExpansionLoc(place);
      for (const Conditional& conditional : record_.conditionals) {
        if (conditional.range.getBegin() < place && place < conditional.range.getEnd()) found.push_back(&conditional);
      }
    }
    return found;
  }

  /// Those around the directives that define the macro or remove it, be they skipped or not.
  const std::vector<const Conditional*>& deciders(const IdentifierInfo* name) {
    const auto [entry, is_new] = deciders_.try_emplace(name);
    if (!is_new) return entry->second;
    std::vector<SourceLocation> places = record_.skipped_definitions.lookup(name->getName());
    for (const auto* step = preprocessor_.getLocalMacroDirectiveHistory(name); step; step = step->getPrevious()) {
      if (!is_compilers(*name) && !sources_.isInSystemHeader(step->getLocation()))
        places.push_back(step->getLocation());
    }
    for (const SourceLocation place : places) llvm::append_range(entry->second, conditionals_around(place));
    return entry->second;
  }

  /// The X of `#ifndef X`, `#define X`: a default value, or the guard of a header.
  const IdentifierInfo* defaulted_by(const Conditional& conditional) {
    const MacroCondition& first = conditional.conditions.front();
    if (!conditional.has_one_branch || !tests_one_name(first)) return nullptr;
    const IdentifierInfo* name = first.uses.front().name;
    const bool is_taken = llvm::none_of(record_.skipped, [&](clang::SourceRange range) {
      return range.getBegin() < conditional.range.getBegin() && conditional.range.getBegin() < range.getEnd();
    });
    return is_taken != first.value && llvm::is_contained(deciders(name), &conditional) ? name : nullptr;
  }

  static bool tests_one_name(const MacroCondition& condition) {
    return condition.uses.size() == 1 && condition.text == cat("defined(", condition.uses.front().name->getName(), ")");
  }

  /// Whether it may differ between nvcc's passes, or between compilers in ways that no flag can mend.
  bool varies(const MacroUse& use) {
    if (use.name->getName().starts_with("__CUDA_ARCH") || (use.definition && use.definition->isBuiltinMacro()))
      return true;
    if (const auto [known, is_new] = varies_.try_emplace(use.name, false); !is_new) return known->second;
    const bool result = llvm::any_of(deciders(use.name), [&](const Conditional* conditional) {
      return llvm::any_of(conditional->conditions, [&](const MacroCondition& each) { return varies(each); });
    });
    return varies_[use.name] = result;
  }

  bool varies(const MacroCondition& condition) {
    return llvm::any_of(condition.uses, [&](const MacroUse& use) { return varies(use); });
  }

  void note_file(const MacroUse& use) {
    if (use.name->getName().starts_with("__CUDACC"))
      guards_.files_testing_cuda.emplace(sources_.getFilename(sources_.getSpellingLoc(use.location)));
  }

  void depend_on(const Conditional& conditional) {
    if (defaulted_by(conditional) || !followed_.insert(&conditional).second) return;
    for (const MacroCondition& condition : conditional.conditions) {
      const bool is_guarded = !varies(condition) && guard(condition);
      // What follows a test such as __has_include( is no macro.
      const bool has_operands = llvm::any_of(
          condition.uses, [](const MacroUse& use) { return use.definition && use.definition->isBuiltinMacro(); });
      for (const MacroUse& use : condition.uses) {
        note_file(use);
        if (!is_guarded && !has_operands && !use.definition && !varies(use))
          guard({cat("defined(", use.name->getName(), ")"), false, {use}});
        if (is_given(use.definition) || (!is_guarded && use.definition)) {
          depend_on(use);
        } else {
          for (const Conditional* decider : deciders(use.name)) depend_on(*decider);
        }
      }
    }
  }

  /// False if there is no place in the output where it would mean the same.
  bool guard(const MacroCondition& condition) {
    const auto all = [&](auto test) { return llvm::all_of(condition.uses, test); };
    // These have guards of their own, or become the same for every compiler.
    if (all([&](const MacroUse& use) { return is_given(use.definition) || is_kept(*use.name); })) return true;
    const std::string state =
        tests_one_name(condition)
            ? cat(condition.uses.front().name->getName(), condition.value ? " " : " un", "defined")
            : cat("(", condition.text, ") ", condition.value ? "true" : "false");
    const SourceLocation place = condition.uses.front().location;
    const std::string opposite = !condition.value            ? condition.text
                                 : tests_one_name(condition) ? "!" + condition.text
                                                             : cat("!(", condition.text, ")");
    const std::string text = cat("#if ", opposite, "\n#error ",
                                 string_literal(cat("tile code was translated with ", state,
                                                    "; give tile2cu the flags and the compiler that are used here")),
                                 "\n#endif\n");
    if (all([&](const MacroUse& use) { return lasts(use); }))
      return guards_.after_program.try_emplace(text, place, sources_), true;
    if (!all([&](const MacroUse& use) { return is_as_at_start(use); })) return false;
    return guards_.before_program.try_emplace(text, place, sources_), true;
  }

  static bool is_kept(const IdentifierInfo& name) {
    return name.isStr("__CUDACC__") || name.isStr("__CUDACC_TILE__") || name.getName().starts_with("__CUDACC_VER_");
  }

  /// A file that the command line includes comes before the start of the output.
  bool is_as_at_start(const MacroUse& use) const {
    clang::FileID file = sources_.getFileID(use.location);
    while (sources_.getIncludeLoc(file).isValid()) file = sources_.getFileID(sources_.getIncludeLoc(file));
    if (is_given(use.definition)) return true;
    const SourceLocation start = sources_.getLocForStartOfFile(sources_.getMainFileID());
    return file == sources_.getMainFileID() && !use.definition &&
           !preprocessor_.getMacroDefinitionAtLoc(use.name, start);
  }

  void depend_on(const MacroUse& use) {
    const MacroInfo& macro = *use.definition;
    if (!expanded_.insert(&macro).second) return;
    if (is_library(&macro)) {
      const llvm::StringRef name = use.name->getName();
      const bool is_version = name.contains("VERSION") || name.starts_with("__GNUC") || name.starts_with("__clang");
      if (is_version && lasts(use) && !sources_.isInSystemMacro(use.location) && is_comparable(use))
        guards_.after_program.try_emplace(expectation(use), use.location, sources_);
      return;
    }
    bool is_guarded = is_given(&macro);
    if (is_guarded) {
      guards_.given_macros[use.name->getName().str()] = is_comparable(use) ? expectation(use) : "";
    } else if (may_differ(use) && lasts(use) && !varies(use) && is_comparable(use)) {
      guards_.after_program.try_emplace(expectation(use), use.location, sources_);
      is_guarded = true;
    }
    for (const Conditional* decider : deciders(use.name)) {
      if (!is_guarded && defaulted_by(*decider) == use.name) guard(decider->conditions.front());
      depend_on(*decider);
    }
  }

  /// A value in a header counts, since the compiler may find another file of that name.
  bool may_differ(const MacroUse& use) {
    const auto is_open = [&](const Conditional* decider) {
      const IdentifierInfo* defaulted = defaulted_by(*decider);
      return !defaulted || defaulted == use.name;
    };
    return llvm::any_of(deciders(use.name), is_open) ||
           (use.definition->isObjectLike() && !sources_.isWrittenInMainFile(use.definition->getDefinitionLoc()));
  }

  /// Whether its text can be the argument of a macro, and is one that the translation leaves alone.
  bool is_comparable(const MacroUse& use, int depth = 0) const {
    namespace tok = clang::tok;
    constexpr int kMaxDepth = 8;
    int open = 0;
    for (const clang::Token& token : use.definition->tokens()) {
      open += token.is(tok::l_paren) - token.is(tok::r_paren);
      if (open < 0 || token.isOneOf(tok::hash, tok::hashhash, tok::semi, tok::lesslessless)) return false;
      const IdentifierInfo* name = token.getIdentifierInfo();
      if (name && (name->isStr("cluster") || name->getName().starts_with("cuda"))) return false;
      const MacroInfo* inner = name ? preprocessor_.getMacroInfo(name) : nullptr;
      if (inner && (name->getName().starts_with("_") || depth > kMaxDepth || !is_comparable({name, inner}, depth + 1)))
        return false;
    }
    return open == 0 && !use.definition->isVariadic();
  }

  std::string expectation(const MacroUse& use) const {
    const MacroInfo& macro = *use.definition;
    std::string name = use.name->getName().str(), value;
    if (macro.isFunctionLike())
      name += cat("(", join(macro.params(), ", ", [](const IdentifierInfo* each) { return each->getName(); }), ")");
    for (const clang::Token& token : macro.tokens())
      value += (token.hasLeadingSpace() && !value.empty() ? " " : "") + preprocessor_.getSpelling(token);
    return cat("TILE2CU_EXPECT_MACRO(", name, ", ", value, ");\n");
  }

  const MacroRecord& record_;
  clang::Preprocessor& preprocessor_;
  const clang::SourceManager& sources_;
  Guards& guards_;
  std::map<const IdentifierInfo*, std::vector<const Conditional*>> deciders_;
  llvm::DenseMap<const IdentifierInfo*, bool> varies_;
  llvm::DenseSet<const Conditional*> followed_;
  llvm::DenseSet<const MacroInfo*> expanded_;
};

}  // namespace

void add_macro_guards(const MacroRecord& record, const TileCode& code, clang::Preprocessor& preprocessor,
                      Guards& guards) {
  MacroGuardWriter(record, preprocessor, guards).write(code);
}

}  // namespace tile2cu::frontend
