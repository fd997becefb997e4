#include "frontend/rewrite/macro_expansion.h"

#include <clang/Lex/Preprocessor.h>

namespace tile2cu::frontend {
namespace {

namespace tok = clang::tok;

/// The arguments between these parentheses, each on one line. The last of `count` takes all that is left.
std::vector<std::string> read_arguments(const SourceFile& file, size_t open, size_t close, size_t count) {
  std::vector<std::string> arguments(1);
  int depth = 0;
  for (size_t index = open + 1; index < close; ++index) {
    const RawToken& token = file.tokens[index];
    depth += static_cast<int>(token.kind == tok::l_paren) - static_cast<int>(token.kind == tok::r_paren);
    if (token.kind == tok::comma && depth == 0 && arguments.size() < count) {
      arguments.emplace_back();
      continue;
    }
    if (!arguments.back().empty() && file.tokens[index - 1].end != token.begin) arguments.back() += ' ';
    arguments.back() += token.text;
  }
  arguments.resize(count);
  return arguments;
}

class Expander {
 public:
  Expander(clang::Preprocessor& preprocessor, clang::SourceLocation location)
      : preprocessor_(preprocessor), location_(location) {}

  const clang::MacroInfo* find(llvm::StringRef name) const {
    return preprocessor_.getMacroDefinitionAtLoc(preprocessor_.getIdentifierInfo(name), location_).getMacroInfo();
  }

  std::string substitute(const clang::MacroInfo& macro, llvm::ArrayRef<clang::Token> body,
                         llvm::ArrayRef<std::string> arguments) const {
    const auto argument = [&](size_t index) -> const std::string* {
      const clang::IdentifierInfo* name = index < body.size() ? body[index].getIdentifierInfo() : nullptr;
      const int number = name ? macro.getParameterNum(name) : -1;
      return number < 0 ? nullptr : &arguments[number];
    };
    const auto is_paste = [&](size_t index) { return index < body.size() && body[index].is(tok::hashhash); };

    std::string text;
    for (size_t index = 0; index < body.size(); ++index) {
      if (is_paste(index)) continue;
      const bool is_pasted = index > 0 && is_paste(index - 1);
      const bool is_next_to_argument = argument(index) || (index > 0 && argument(index - 1));
      const std::string spelling = preprocessor_.getSpelling(body[index]);
      if (!is_pasted && index > 0 && (body[index].hasLeadingSpace() || (is_next_to_argument && may_fuse(text)))) {
        text += ' ';
      }
      if (body[index].is(tok::hash) && argument(index + 1)) {
        text += string_literal(*argument(++index));
      } else if (spelling == "__VA_OPT__" && macro.isVariadic()) {
        const size_t close = closing(body, index + 1);
        if (!arguments.back().empty()) text += substitute(macro, body.slice(index + 2, close - index - 2), arguments);
        index = close;
      } else if (const std::string* value = argument(index)) {
        // `, ## __VA_ARGS__` drops the comma before nothing.
        if (is_pasted && value->empty() && text.ends_with(',')) text.pop_back();
        text += is_pasted || is_paste(index + 1) ? *value : resolve_alias(*value);
      } else {
        text += spelling;
      }
    }
    return text;
  }

 private:
  /// Whether the last token of `text` could join the next one, as `-` does with `-1`.
  static bool may_fuse(llvm::StringRef text) {
    return !text.empty() && llvm::StringRef("+-*/&|<>").contains(text.back());
  }

  static size_t closing(llvm::ArrayRef<clang::Token> body, size_t open) {
    size_t index = open;
    for (int depth = 1; depth > 0;) {
      ++index;
      depth += static_cast<int>(body[index].is(tok::l_paren)) - static_cast<int>(body[index].is(tok::r_paren));
    }
    return index;
  }

  /// An argument that names one of the program's macros stands for its value when an inner macro pastes or quotes it.
  std::string resolve_alias(std::string argument) const {
    for (std::set<std::string> seen; !argument.empty() && seen.insert(argument).second;) {
      const clang::MacroInfo* alias = find(argument);
      if (!alias || alias->isFunctionLike() || alias->getNumTokens() != 1) break;
      if (preprocessor_.getSourceManager().isInSystemHeader(alias->getDefinitionLoc())) break;
      argument = preprocessor_.getSpelling(alias->tokens().front());
    }
    return argument;
  }

  clang::Preprocessor& preprocessor_;
  clang::SourceLocation location_;
};

}  // namespace

std::optional<Edit> expand_once(clang::Preprocessor& preprocessor, clang::SourceLocation location,
                                const SourceFile& file, size_t name) {
  const Expander expander(preprocessor, location);
  const clang::MacroInfo* macro = expander.find(file.tokens[name].text);
  if (!macro || macro->isBuiltinMacro()) return std::nullopt;
  size_t last = name;
  std::vector<std::string> arguments;
  if (macro->isFunctionLike()) {
    last = file.closing(name + 1);
    const auto tokens = llvm::ArrayRef(file.tokens).slice(name, last - name + 1);
    if (llvm::any_of(tokens, [](const RawToken& token) { return token.directive || token.kind == tok::eof; })) {
      return std::nullopt;
    }
    arguments = read_arguments(file, name + 1, last, macro->getNumParams());
  }
  return file.replacement(name, last,
                          expander.substitute(*macro, macro->tokens(), arguments) + file.line_breaks_in(name, last));
}

}  // namespace tile2cu::frontend
