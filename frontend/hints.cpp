// Clang skips the arguments of attributes that it does not know. So `cutile` is a macro for a pragma, whose handler
// reads the rest of the attribute list and hands it back to the parser in a form that Clang keeps.
#include "frontend/hints.h"

#include <clang/Lex/Pragma.h>
#include <clang/Lex/Preprocessor.h>

#include <algorithm>
#include <vector>

namespace tile2cu::frontend {
namespace {

using clang::Token;
namespace tok = clang::tok;

bool is_word(const Token& token, llvm::StringRef word) {
  return token.is(tok::identifier) && token.getIdentifierInfo()->getName() == word;
}

/// Translates what follows one `cutile`.
class HintReader {
 public:
  HintReader(clang::Preprocessor& preprocessor, clang::SourceLocation location)
      : preprocessor_(preprocessor), location_(location) {}

  std::vector<Token> read() {
    advance();
    if (next_.is(tok::colon)) {
      read_using_list();
    } else if (next_.is(tok::coloncolon)) {
      read_qualified();
    } else {
      emit_word("cutile");
    }
    out_.push_back(next_);
    return std::move(out_);
  }

 private:
  void advance() { preprocessor_.Lex(next_); }

  void copy() {
    out_.push_back(next_);
    advance();
  }

  Token& emit(tok::TokenKind kind) {
    Token& token = out_.emplace_back();
    token.startToken();
    token.setKind(kind);
    token.setLocation(location_);
    return token;
  }

  void emit_word(llvm::StringRef word) {
    clang::IdentifierInfo* name = preprocessor_.getIdentifierInfo(word);
    emit(name->getTokenID()).setIdentifierInfo(name);
  }

  void emit_string(llvm::StringRef text) {
    preprocessor_.CreateString(("\"" + text + "\"").str(), emit(tok::string_literal), location_, location_);
  }

  void fail(clang::SourceLocation where) {
    clang::DiagnosticsEngine& diagnostics = preprocessor_.getDiagnostics();
    diagnostics.Report(where, diagnostics.getCustomDiagID(clang::DiagnosticsEngine::Error,
                                                          "a hint has the form hint(architecture, key = value, ...)"));
  }

  // cutile::hint(...), unless the program has a namespace of that name.
  void read_qualified() {
    const Token scope = next_;
    advance();
    const bool is_hint = is_word(next_, "hint");
    emit_word(is_hint ? "clang" : "cutile");
    out_.push_back(scope);
    if (!is_hint) return;
    read_hint();
    read_list_end(/*has_using=*/false);
  }

  // using cutile : hint(...), hint(...)
  void read_using_list() {
    const Token colon = next_;
    advance();
    const bool is_hint = is_word(next_, "hint");
    emit_word(is_hint ? "clang" : "cutile");
    out_.push_back(colon);
    if (!is_hint) return;
    while (is_word(next_, "hint")) {
      read_hint();
      while (next_.is(tok::comma)) copy();
    }
    read_list_end(/*has_using=*/true);
  }

  void read_hint() {
    location_ = next_.getLocation();
    emit_word("annotate");
    advance();
    if (next_.isNot(tok::l_paren)) return fail(location_);
    copy();
    emit_string("cutile.hint");
    emit(tok::comma);
    read_value();
    while (next_.is(tok::comma)) {
      advance();
      if (next_.is(tok::r_paren)) break;
      const Token key = next_;
      advance();
      emit(tok::comma);
      if (key.is(tok::identifier) && next_.is(tok::equal)) {
        location_ = key.getLocation();
        emit_string(key.getIdentifierInfo()->getName());
        emit(tok::comma);
        advance();
      } else {
        // The comma may be one between template arguments.
        if (open_angles_ <= 0) fail(key.getLocation());
        out_.push_back(key);
        count_brackets(key);
      }
      read_value();
    }
    if (next_.is(tok::r_paren)) copy();
  }

  /// Copies tokens up to a comma or the closing parenthesis.
  void read_value() {
    while (!next_.isOneOf(tok::eof, tok::eod, tok::semi) &&
           (depth_ > 0 || !next_.isOneOf(tok::comma, tok::r_paren, tok::r_square))) {
      count_brackets(next_);
      copy();
    }
  }

  void count_brackets(const Token& token) {
    if (token.isOneOf(tok::l_paren, tok::l_square, tok::l_brace)) ++depth_;
    if (token.isOneOf(tok::r_paren, tok::r_square, tok::r_brace)) --depth_;
    if (token.is(tok::less)) ++open_angles_;
  }

  /// Clang takes attributes after `#pragma unroll` but not before it, and has read this list's `[[` already. So that
  /// list is left empty, on an `if (false) {} else`, and the hints are written again behind the pragma.
  void read_list_end(bool has_using) {
    while (next_.is(tok::comma)) copy();
    for (int bracket = 0; bracket < 2; ++bracket) {
      if (next_.isNot(tok::r_square)) return;
      copy();
    }
    if (next_.isNot(tok::annot_pragma_loop_hint)) return;
    const std::vector<Token> hints = out_;
    out_.resize(has_using ? 2 : 0);
    if (!has_using) emit(tok::comma);
    for (const auto kind : {tok::r_square, tok::r_square}) emit(kind);
    emit_word("if");
    emit(tok::l_paren);
    emit_word("false");
    for (const auto kind : {tok::r_paren, tok::l_brace, tok::r_brace}) emit(kind);
    emit_word("else");
    while (next_.is(tok::annot_pragma_loop_hint)) copy();
    for (const auto kind : {tok::l_square, tok::l_square}) emit(kind);
    if (has_using) emit_word("using");
    llvm::append_range(out_, hints);
  }

  clang::Preprocessor& preprocessor_;
  clang::SourceLocation location_;
  Token next_;
  std::vector<Token> out_;
  int depth_ = 0, open_angles_ = 0;
};

class HintPragma : public clang::PragmaHandler {
 public:
  HintPragma() : PragmaHandler("tile2cu_hint") {}

  void HandlePragma(clang::Preprocessor& preprocessor, clang::PragmaIntroducer introducer, Token&) override {
    preprocessor.DiscardUntilEndOfDirective();
    const auto word = preprocessor.getSourceManager().getImmediateExpansionRange(introducer.Loc).getBegin();
    const std::vector<Token> tokens = HintReader(preprocessor, word).read();
    Token* kept = preprocessor.getPreprocessorAllocator().Allocate<Token>(tokens.size());
    std::ranges::uninitialized_copy(tokens, llvm::MutableArrayRef(kept, tokens.size()));
    preprocessor.EnterTokenStream({kept, tokens.size()}, /*DisableMacroExpansion=*/true, /*IsReinject=*/false);
  }
};

}  // namespace

void accept_hints(clang::Preprocessor& preprocessor) {
  preprocessor.AddPragmaHandler(new HintPragma);
  preprocessor.setPredefines(preprocessor.getPredefines() + "\n#define cutile _Pragma(\"tile2cu_hint\")\n");
}

}  // namespace tile2cu::frontend
