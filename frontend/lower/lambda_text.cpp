#include "frontend/lower/lambda_text.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/TypeLoc.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/StringExtras.h>

#include <set>

#include "frontend/lower/thread_code.h"
#include "frontend/rewrite/source_file.h"
#include "frontend/spelling.h"

namespace tile2cu::frontend {
namespace {

using clang::SourceLocation;
using llvm::StringRef;

/// Takes the indentation of the last line from all.
std::string without_indentation(StringRef text) {
  if (text.contains("R\"")) return text.str();
  const size_t depth = text.rsplit('\n').second.take_while(llvm::isSpace).size();
  return join(llvm::split(text, '\n'), "\n", [&](StringRef line) {
    return line.drop_front(std::min(depth, line.take_while(llvm::isSpace).size())).rtrim('\r');
  });
}

class LambdaReader {
 public:
  LambdaReader(const clang::CXXRecordDecl& closure, const LowerOptions& options)
      : function_(*closure.getLambdaCallOperator()),
        options_(options),
        sources_(closure.getASTContext().getSourceManager()),
        start_(sources_.getFileLoc(closure.getLocation())),
        file_("", "", written(sources_.getFileLoc(function_.getBody()->getEndLoc())).str()) {}

  LambdaText read() {
    const size_t open = token_of(function_.getBody()->getBeginLoc(), "{");
    const size_t close = token_of(function_.getBody()->getEndLoc(), "}");
    size_t rest = file_.closing(token_of(start_, "[")) + 1;
    if (!function_.param_empty()) {
      const clang::FunctionTypeLoc type = function_.getFunctionTypeLoc();
      const size_t left = token_of(type.getLParenLoc(), "("), right = token_of(type.getRParenLoc(), ")");
      if (file_.matches(rest, {"<"})) text_.template_head = cat("template ", file_.text_of(rest, left - 1), "\n");
      text_.parameters = file_.text_of(left + 1, right - 1);
      rest = right;
    }
    while (rest < open && !file_.matches(rest, {"->"})) ++rest;
    if (rest < open) text_.result = cat(" ", file_.text_of(rest, open - 1));

    drop_discarded(function_.getBody());
    for (size_t index = open; options_.on_cpu && index < close; ++index) {
      if (file_.matches(index, {"__CUDA_ARCH__"})) file_.replace(index, index, "TILE2CU_EMULATED_ARCH");
    }
    text_.body = without_indentation(apply_edits(file_.text, file_.edits).substr(file_.tokens[open].begin));
    for (std::string* part : {&text_.parameters, &text_.result, &text_.body}) *part = with_declared_types(*part);
    note_names(cat(text_.template_head, text_.parameters, text_.result, text_.body));
    if (options_.line_directives) {
      const clang::PresumedLoc origin =
          sources_.getPresumedLoc(sources_.getFileLoc(function_.getBody()->getBeginLoc()));
      text_.body = cat("\n", line_directive(origin.getLine(), origin.getFilename()), text_.body);
    }
    return std::move(text_);
  }

 private:
  [[noreturn]] void refuse_macro() const {
    refuse_at(start_, "this lambda is copied to the output, so it cannot come from the definition of a macro; write ",
              "it out, or make it a '__device__' function");
  }

  /// From the start to the character at `last`.
  StringRef written(SourceLocation last) const {
    const auto [file, begin] = sources_.getDecomposedLoc(start_);
    const auto [last_file, end] = sources_.getDecomposedLoc(last);
    if (file != last_file || end <= begin) refuse_macro();
    return sources_.getBufferData(file).slice(begin, end + 1);
  }

  std::optional<size_t> token_at(SourceLocation place) const {
    if (sources_.getFileID(place) != sources_.getFileID(start_) || place < start_) return std::nullopt;
    return file_.token_at(sources_.getFileOffset(place) - sources_.getFileOffset(start_));
  }

  size_t token_of(SourceLocation place, StringRef expected) const {
    const auto token = token_at(sources_.getFileLoc(place));
    if (!token || file_.tokens[*token].text != expected) refuse_macro();
    return *token;
  }

  /// Instantiation leaves an empty block in the place of a discarded statement.
  void drop_discarded(const clang::Stmt* node) {
    if (!node) return;
    for (const clang::Stmt* child : node->children()) drop_discarded(child);
    const auto* choice = llvm::dyn_cast<clang::IfStmt>(node);
    if (!choice || !choice->isConstexpr()) return;
    const auto keyword = token_at(sources_.getFileLoc(choice->getIfLoc()));
    if (!keyword || !file_.matches(*keyword, {"if"})) return;
    for (const clang::Stmt* side : {choice->getThen(), choice->getElse()}) {
      const auto* block = llvm::dyn_cast_or_null<clang::CompoundStmt>(side);
      if (!block || !block->body_empty()) continue;
      const bool is_in_argument = choice->getIfLoc().isMacroID();
      const clang::CharSourceRange range = sources_.getExpansionRange(block->getSourceRange());
      const auto first = token_at(is_in_argument ? sources_.getFileLoc(block->getBeginLoc()) : range.getBegin());
      const auto last = token_at(is_in_argument ? sources_.getFileLoc(block->getEndLoc()) : range.getEnd());
      if (!first || !last) continue;
      const size_t end = *last + (file_.matches(*last + 1, {";"}) ? 1 : 0);
      file_.replace(*first, end, "{}" + (options_.line_directives ? file_.line_breaks_in(*first, end) : ""));
    }
  }

  /// A capture becomes a parameter, which is const or a reference where the variable that `decltype` sees is not.
  std::string with_declared_types(const std::string& text) const {
    SourceFile code("", "", text);
    for (const clang::LambdaCapture& capture : function_.getParent()->captures()) {
      const clang::ValueDecl& variable = *capture.getCapturedVar();
      const auto hides = [&](const clang::Decl* local) {
        const auto* named = llvm::dyn_cast<clang::NamedDecl>(local);
        return named && named != &variable && named->getDeclName() == variable.getDeclName();
      };
      const auto type = spell(variable.getType().getNonReferenceType(), function_.getASTContext());
      if (!type || llvm::any_of(function_.decls(), hides)) continue;
      for (size_t at = 0; at < code.tokens.size(); ++at) {
        if (!code.matches(at, {"decltype", "(", variable.getName(), ")"})) continue;
        code.replace(at, at + 3,
                     cat("::std::type_identity_t<", *type, variable.getType()->isReferenceType() ? "&>" : ">"));
      }
    }
    return apply_edits(code.text, code.edits);
  }

  void note_names(const std::string& text) {
    const SourceFile words("", "", text);
    StringRef previous;
    for (const RawToken& token : words.tokens) {
      if (token.kind == clang::tok::raw_identifier) {
        if (previous != "." && previous != "::") text_.names.insert(token.text);
        if (macros_.emplace(token.text).second) keep_macro(token.text);
      }
      previous = token.text;
    }
  }

  bool is_programs(const clang::MacroInfo* macro) const {
    return macro && !macro->isBuiltinMacro() && !sources_.isInSystemHeader(macro->getDefinitionLoc()) &&
           !sources_.isWrittenInBuiltinFile(macro->getDefinitionLoc());
  }

  void keep_macro(StringRef name) {
    clang::Preprocessor& preprocessor = *options_.preprocessor;
    const clang::IdentifierInfo* identifier = preprocessor.getIdentifierInfo(name);
    const clang::MacroInfo* macro = preprocessor.getMacroDefinitionAtLoc(identifier, start_).getMacroInfo();
    const clang::MacroInfo* last = preprocessor.getMacroInfo(identifier);
    if (!is_programs(macro ? macro : last)) return;
    std::string definition;
    if (macro) {
      const auto range = clang::CharSourceRange::getTokenRange(macro->getDefinitionLoc(), macro->getDefinitionEndLoc());
      definition = clang::Lexer::getSourceText(range, sources_, preprocessor.getLangOpts());
      note_names(definition);
    }
    if (macro == last) return;
    text_.macros_before += cat("#pragma push_macro(\"", name, "\")\n#undef ", name, "\n");
    if (macro) text_.macros_before += cat("#define ", definition, "\n");
    text_.macros_after += cat("#pragma pop_macro(\"", name, "\")\n");
  }

  const clang::CXXMethodDecl& function_;
  const LowerOptions& options_;
  const clang::SourceManager& sources_;
  SourceLocation start_;
  /// Holds just the lambda.
  SourceFile file_;
  std::set<std::string> macros_;
  LambdaText text_;
};

}  // namespace

LambdaText read_lambda(const clang::CXXRecordDecl& closure, const LowerOptions& options) {
  return LambdaReader(closure, options).read();
}

}  // namespace tile2cu::frontend
