#include "frontend/guards/macro_record.h"

#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Preprocessor.h>

#include "frontend/words.h"
#include "ir/base/text.h"

namespace tile2cu::frontend {
namespace {

using clang::SourceLocation;
using clang::SourceRange;

class MacroRecorder : public clang::PPCallbacks {
 public:
  MacroRecorder(clang::Preprocessor& preprocessor, MacroRecord& record)
      : preprocessor_(preprocessor), sources_(preprocessor.getSourceManager()), record_(record) {}

  void MacroExpands(const clang::Token& name, const clang::MacroDefinition&, SourceRange,
                    const clang::MacroArgs*) override {
    if (preprocessor_.isParsingIfOrElifDirective() || !is_programs(name.getLocation())) return;
    record_.expansions.push_back(use_of(*name.getIdentifierInfo(), name.getLocation()));
    if (!name.getIdentifierInfo()->isStr("assert")) return;
    // It is as good as a conditional of its own.
    const clang::IdentifierInfo* quiet = preprocessor_.getIdentifierInfo("NDEBUG");
    const SourceLocation place = sources_.getExpansionLoc(name.getLocation());
    record_.conditionals.push_back({place, {is_defined(*quiet, place)}, /*has_one_branch=*/false});
  }

  void If(SourceLocation place, SourceRange, ConditionValueKind value) override {
    open(place);
    add_expression(place, value);
  }

  void Ifdef(SourceLocation place, const clang::Token& name, const clang::MacroDefinition&) override {
    open(place);
    add_name(place, name);
  }

  void Ifndef(SourceLocation place, const clang::Token& name, const clang::MacroDefinition& macro) override {
    Ifdef(place, name, macro);
  }

  void Elif(SourceLocation place, SourceRange, ConditionValueKind value, SourceLocation start) override {
    Else(place, start);
    add_expression(place, value);
  }

  using PPCallbacks::Elifdef;
  void Elifdef(SourceLocation place, const clang::Token& name, const clang::MacroDefinition&) override {
    Else(place, place);
    add_name(place, name);
  }

  using PPCallbacks::Elifndef;
  void Elifndef(SourceLocation place, const clang::Token& name, const clang::MacroDefinition& macro) override {
    Elifdef(place, name, macro);
  }

  void Else(SourceLocation, SourceLocation) override {
    if (!open_.empty()) open_.back().has_one_branch = false;
  }

  void Endif(SourceLocation place, SourceLocation) override {
    if (open_.empty()) return;
    open_.back().range.setEnd(place);
    if (!open_.back().conditions.empty()) record_.conditionals.push_back(std::move(open_.back()));
    open_.pop_back();
  }

  void SourceRangeSkipped(SourceRange range, SourceLocation) override {
    if (!is_programs(range.getBegin())) return;
    record_.skipped.push_back(range);
    const llvm::StringRef text = clang::Lexer::getSourceText(clang::CharSourceRange::getCharRange(range), sources_, {});
    for (llvm::StringRef line : llvm::split(text, '\n')) {
      line = line.ltrim();
      if (!line.consume_front("#")) continue;
      line = line.ltrim();
      if (!line.consume_front("define") && !line.consume_front("undef")) continue;
      record_.skipped_definitions[line.ltrim().take_while(is_word_character)].push_back(
          range.getBegin().getLocWithOffset(static_cast<int>(line.data() - text.data())));
    }
  }

 private:
  bool is_programs(SourceLocation place) const {
    place = sources_.getExpansionLoc(place);
    return !sources_.isInSystemHeader(place) && sources_.getFileEntryForID(sources_.getFileID(place));
  }

  void open(SourceLocation place) { open_.push_back({place}); }

  MacroUse use_of(const clang::IdentifierInfo& name, SourceLocation place) const {
    return {&name, preprocessor_.getMacroInfo(&name), place, preprocessor_.getLocalMacroDirectiveHistory(&name)};
  }

  MacroCondition is_defined(const clang::IdentifierInfo& name, SourceLocation place) const {
    const clang::MacroInfo* definition = preprocessor_.getMacroInfo(&name);
    return {cat("defined(", name.getName(), ")"), definition != nullptr, {use_of(name, place)}};
  }

  void add_name(SourceLocation place, const clang::Token& name) {
    if (is_programs(place)) open_.back().conditions.push_back(is_defined(*name.getIdentifierInfo(), place));
  }

  /// `place` is that of the word `if` or `elif`.
  void add_expression(SourceLocation place, ConditionValueKind value) {
    if (value == CVK_NotEvaluated || !is_programs(place)) return;
    const auto [file, offset] = sources_.getDecomposedLoc(place);
    const llvm::StringRef text = sources_.getBufferData(file);
    clang::Lexer lexer(sources_.getLocForStartOfFile(file), preprocessor_.getLangOpts(), text.begin(),
                       text.begin() + offset, text.end());
    clang::Token token{};
    lexer.LexFromRawLexer(token);
    MacroCondition condition{.value = value == CVK_True};
    std::vector<std::string> words;
    for (lexer.LexFromRawLexer(token); !token.isAtStartOfLine() && token.isNot(clang::tok::eof);
         lexer.LexFromRawLexer(token)) {
      const std::string word = preprocessor_.getSpelling(token);
      condition.text += (token.hasLeadingSpace() && !words.empty() ? " " : "") + word;
      if (token.is(clang::tok::raw_identifier)) add_uses(*preprocessor_.getIdentifierInfo(word), place, condition);
      if (word != "(" && word != ")") words.push_back(word);
    }
    if (!words.empty() && words.front() == "!") words.erase(words.begin());
    const bool tests_one_name = words.size() == 2 && words.front() == "defined";
    open_.back().conditions.push_back(tests_one_name ? is_defined(*preprocessor_.getIdentifierInfo(words.back()), place)
                                                     : condition);
  }

  void add_uses(const clang::IdentifierInfo& name, SourceLocation place, MacroCondition& condition) const {
    const auto is_same = [&](const MacroUse& use) { return use.name == &name; };
    if (name.isStr("defined") || name.isCPlusPlusOperatorKeyword() || name.isStr("true") || name.isStr("false") ||
        llvm::any_of(condition.uses, is_same))
      return;
    const clang::MacroInfo* definition = preprocessor_.getMacroInfo(&name);
    condition.uses.push_back(use_of(name, place));
    if (!definition) return;
    for (const clang::Token& token : definition->tokens()) {
      const clang::IdentifierInfo* inner = token.getIdentifierInfo();
      if (inner && definition->getParameterNum(inner) < 0) add_uses(*inner, token.getLocation(), condition);
    }
  }

  clang::Preprocessor& preprocessor_;
  const clang::SourceManager& sources_;
  MacroRecord& record_;
  std::vector<Conditional> open_;
};

}  // namespace

std::unique_ptr<clang::PPCallbacks> MacroRecord::observe(clang::Preprocessor& preprocessor) {
  return std::make_unique<MacroRecorder>(preprocessor, *this);
}

}  // namespace tile2cu::frontend
