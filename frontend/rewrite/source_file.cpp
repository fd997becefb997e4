#include "frontend/rewrite/source_file.h"

#include <clang/Basic/LangOptions.h>
#include <clang/Lex/Lexer.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/TargetParser/Triple.h>

#include <algorithm>

namespace tile2cu::frontend {
namespace {

namespace tok = clang::tok;

std::vector<RawToken> tokenize(const std::string& text) {
  clang::LangOptions language;
  std::vector<std::string> implicit_includes;
  clang::LangOptions::setLangDefaults(language, clang::Language::CUDA, llvm::Triple(), implicit_includes,
                                      clang::LangStandard::lang_cxx20);
  clang::Lexer lexer({}, language, text.data(), text.data(), text.data() + text.size());
  std::vector<RawToken> tokens;
  std::optional<size_t> directive;
  clang::Token token{};
  do {
    lexer.LexFromRawLexer(token);
    const size_t end = lexer.getBufferLocation() - text.data();
    const size_t begin = end - token.getLength();
    if (token.isAtStartOfLine() || token.is(tok::eof)) {
      directive = token.is(tok::hash) ? std::optional(tokens.size()) : std::nullopt;
    }
    // A token at the very start of a continued line begins with the line splice.
    llvm::StringRef spelling = llvm::StringRef(text).slice(begin, end);
    while (spelling.starts_with("\\\n") || spelling.starts_with("\\\r")) spelling = spelling.drop_front().ltrim("\r\n");
    tokens.push_back({token.getKind(), end - spelling.size(), end, spelling, directive});
  } while (token.isNot(tok::eof));
  return tokens;
}

size_t count_lines(llvm::StringRef text) { return text.count('\n') + text.count('\r') - text.count("\r\n"); }

size_t start_of_line(llvm::StringRef text, size_t offset) {
  constexpr llvm::StringLiteral kByteOrderMark = "\xEF\xBB\xBF";
  const size_t start = text.take_front(offset).find_last_of("\r\n") + 1;
  return start == 0 && text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : start;
}

}  // namespace

SourceFile::SourceFile(std::string name, std::string real_path, std::string text)
    : name(std::move(name)), real_path(std::move(real_path)), text(std::move(text)), tokens(tokenize(this->text)) {}

std::optional<size_t> SourceFile::token_at(size_t offset) const {
  const auto found = std::ranges::upper_bound(tokens, offset, {}, &RawToken::end);
  return found == tokens.end() ? std::nullopt : std::optional<size_t>(found - tokens.begin());
}

bool SourceFile::matches(size_t first, std::initializer_list<llvm::StringRef> words) const {
  return llvm::all_of(words,
                      [&](llvm::StringRef word) { return first < tokens.size() && tokens[first++].text == word; });
}

size_t SourceFile::closing(size_t open) const {
  int depth = 0;
  for (size_t index = open; index < tokens.size(); ++index) {
    const tok::TokenKind kind = tokens[index].kind;
    if (kind == tok::l_paren || kind == tok::l_square || kind == tok::l_brace) ++depth;
    if (kind == tok::r_paren || kind == tok::r_square || kind == tok::r_brace) --depth;
    if (depth == 0) return index;
  }
  return tokens.size() - 1;
}

size_t SourceFile::last_of_directive(size_t hash) const {
  size_t last = hash;
  while (tokens[last + 1].directive == hash) ++last;
  return last;
}

llvm::StringRef SourceFile::text_of(size_t first, size_t last) const {
  return llvm::StringRef(text).slice(tokens[first].begin, tokens[last].end);
}

size_t SourceFile::line_of(size_t token) const {
  return 1 + count_lines(llvm::StringRef(text).take_front(tokens[token].begin));
}

size_t SourceFile::column_of(size_t token) const {
  return tokens[token].begin - start_of_line(text, tokens[token].begin);
}

llvm::StringRef SourceFile::indentation_of(size_t token) const {
  return llvm::StringRef(text).substr(start_of_line(text, tokens[token].begin)).take_while([](char character) {
    return character == ' ' || character == '\t';
  });
}

std::string SourceFile::line_breaks_in(size_t first, size_t last) const {
  std::string breaks;
  for (size_t count = count_lines(text_of(first, last)); count > 0; --count) {
    breaks += tokens[first].directive ? "\\\n" : "\n";
  }
  return breaks;
}

Edit SourceFile::replacement(size_t first, size_t last, std::string with) const {
  return {tokens[first].begin, tokens[last].end, std::move(with)};
}

Edit SourceFile::erasure(size_t first, size_t last, bool keep_lines) const {
  Edit edit = replacement(first, last, keep_lines ? line_breaks_in(first, last) : "");
  llvm::StringRef rest = llvm::StringRef(text).substr(edit.end).ltrim(" \t");
  const size_t line_start = start_of_line(text, edit.begin);
  const bool starts_line = line_start + indentation_of(first).size() == edit.begin;
  const bool continues_directive = tokens[first].directive && tokens[first].directive != first;
  if (!keep_lines && starts_line && !continues_directive && (rest.consume_front("\r\n") || rest.consume_front("\n"))) {
    edit.begin = line_start;
  }
  edit.end = text.size() - rest.size();
  return edit;
}

void SourceFile::insert_before(size_t token, std::string inserted) {
  edits.insert({tokens[token].begin, tokens[token].begin, std::move(inserted)});
}

void SourceFile::insert_after(size_t token, std::string inserted) {
  edits.insert({tokens[token].end, tokens[token].end, std::move(inserted)});
}

void SourceFile::refill(size_t open, size_t column, size_t tail) {
  const size_t close = closing(open);
  const auto gap_before = [&](size_t token) { return Edit{tokens[token - 1].end, tokens[token].begin, ""}; };
  // The first token of each item.
  std::vector<size_t> starts{open + 1};
  for (size_t index = open + 1, nested_until = open; index <= close; ++index) {
    const llvm::StringRef gap = llvm::StringRef(text).slice(tokens[index - 1].end, tokens[index].begin);
    if (tokens[index].directive || !gap.trim().empty() || (index != starts.back() && count_lines(gap) > 0)) return;
    if (index <= nested_until) continue;
    if (tokens[index].kind == tok::comma) starts.push_back(index + 1);
    if (llvm::is_contained({tok::l_paren, tok::l_square, tok::l_brace}, tokens[index].kind))
      nested_until = closing(index);
  }
  starts.push_back(close + 1);
  size_t end = column + 1;
  for (size_t item = 0; item + 1 < starts.size(); ++item) {
    const size_t width = text_of(starts[item], starts[item + 1] - 1).size() + (item + 2 == starts.size() ? tail : 0);
    Edit gap = gap_before(starts[item]);
    const bool breaks = item > 0 && end + 1 + width > kColumnLimit;
    if (item > 0) gap.text = breaks ? "\n" + std::string(column + 1, ' ') : " ";
    end = (breaks ? column + 1 : end + gap.text.size()) + width;
    edits.insert(std::move(gap));
  }
}

std::vector<SourceFile*> SourceFile::tree() {
  std::vector<SourceFile*> files = {this};
  for (auto& [hash, include] : includes) {
    if (include.entered) llvm::append_range(files, include.entered->tree());
  }
  return files;
}

std::string apply_edits(llvm::StringRef text, const std::set<Edit>& edits) {
  std::string result;
  size_t copied = 0;
  for (const Edit& edit : edits) {
    if (edit.begin < copied) continue;
    result += text.slice(copied, edit.begin);
    result += edit.text;
    copied = edit.end;
  }
  return result += text.substr(copied);
}

std::string string_literal(llvm::StringRef text) {
  std::string literal = "\"";
  for (const char character : text) {
    if (character == '"' || character == '\\' || character == '\n') literal += '\\';
    literal += character == '\n' ? 'n' : character;
  }
  return literal + '"';
}

std::string line_directive(size_t line, llvm::StringRef file) {
  return "#line " + std::to_string(line) + " " + string_literal(file) + "\n";
}

}  // namespace tile2cu::frontend
