// Declarations are kept by name, so all overloads and specialisations of one that is used stay. The language's headers
// count only if the program still uses them once the functions and types that only tile code needed are gone.
#include "frontend/standalone/standalone.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringSet.h>

#include "frontend/declarations.h"
#include "frontend/standalone/headers.h"
#include "ir/base/text.h"

namespace tile2cu::frontend {
namespace {

using Words = llvm::StringSet<>;

/// Of an object, or of a class or enumeration, whose names are capitalised where those of namespaces are not.
bool is_member(const SourceFile& file, size_t index) {
  if (index < 2) return false;
  const llvm::StringRef before = file.tokens[index - 1].text, qualifier = file.tokens[index - 2].text;
  return before == "." || before == "->" ||
         (before == "::" && qualifier.size() > 2 && llvm::isUpper(qualifier[0]) && llvm::isLower(qualifier[1]));
}

void add_words(const SourceFile& file, size_t first, size_t last, Words& words) {
  for (size_t index = first; index <= last; ++index) {
    const RawToken& token = file.tokens[index];
    if (token.kind == clang::tok::raw_identifier && !is_member(file, index)) words.insert(token.text);
    if (token.kind == clang::tok::numeric_constant) words.insert(token.text.substr(token.text.find('_')));
  }
}

bool is_any_of(const std::vector<std::string>& names, const Words& words) {
  return llvm::any_of(names, [&](const std::string& name) { return words.contains(name); });
}

/// With the comments before it, and one after it on its line.
std::pair<size_t, size_t> bytes_of(const SourceFile& file, const Piece& piece) {
  const auto end_of = [&](size_t token) {
    const size_t line_end = file.text.find('\n', file.tokens[token].end);
    const llvm::StringRef rest = llvm::StringRef(file.text).slice(file.tokens[token].end, line_end).ltrim();
    return line_end != std::string::npos && (rest.empty() || rest.starts_with("//")) ? line_end + 1
                                                                                     : file.tokens[token].end;
  };
  return {piece.first == 0 ? 0 : end_of(piece.first - 1), end_of(piece.last)};
}

class Library {
 public:
  explicit Library(const JoinedHeaders& headers)
      : headers_(headers), file_("", "", headers.text()), pieces_(pieces_of(file_)), is_kept_(pieces_.size()) {
    for (const Piece& piece : pieces_) {
      if (is_language(piece) && piece.kind != Piece::Kind::directive) language_names_.insert_range(piece.names);
    }
    for (const char* name : {"cuda", "tiles", "tile2cu", "std", "ct", "runtime"}) language_names_.erase(name);
  }

  /// Whether these tokens of another file name something of the language, or may do so without a qualifier.
  bool is_mentioned(const SourceFile& file, size_t first, size_t last) const {
    for (size_t index = first; index + 2 <= last; ++index) {
      const llvm::StringRef word = file.tokens[index].text;
      const bool is_qualifier = file.tokens[index].kind == clang::tok::raw_identifier &&
                                !llvm::is_contained({"std", "runtime", "exports", "by_address", "const"}, word);
      if (is_qualifier && file.matches(index + 1, {"::"}) && language_names_.contains(file.tokens[index + 2].text))
        return true;
      if (file.matches(index, {"using", "namespace"}) && !file.matches(index + 2, {"std"}) &&
          !file.tokens[index + 2].text.ends_with("_kernels"))
        return true;
    }
    return false;
  }

  /// What is needed by code with these words, of which only `language_words` can mean the language.
  std::string part_for(const Words& words, const Words& language_words) {
    wanted_ = words;
    wanted_in_language_ = language_words;
    for (bool has_grown = true; has_grown;) {
      has_grown = false;
      for (const auto [index, piece] : llvm::enumerate(pieces_)) {
        if (is_kept_[index] || !is_wanted(piece)) continue;
        has_grown = is_kept_[index] = true;
        keep(piece);
      }
    }
    size_t index = 0;
    return text_of_block(index);
  }

 private:
  bool is_language(const Piece& piece) const { return headers_.is_language(file_.tokens[piece.first].begin); }
  llvm::StringRef word_at(size_t token) const { return file_.tokens[token].text; }

  bool is_wanted(const Piece& piece) const {
    const Words& words = is_language(piece) ? wanted_in_language_ : wanted_;
    if (piece.kind == Piece::Kind::directive) {
      const auto is_start = [&](const auto& start) { return piece.names.front().starts_with(start.getKey()); };
      if (!piece.names.empty()) return is_any_of(piece.names, wanted_) || llvm::any_of(pasted_, is_start);
      return !is_language(piece) || !wanted_in_language_.empty();
    }
    if (piece.kind != Piece::Kind::declaration) return piece.kind == Piece::Kind::opening && !is_language(piece);
    if (file_.matches(piece.head, {"using", "namespace"})) return used_scopes_.contains(word_at(piece.last - 1));
    // Operators are found through the classes of their namespace, and the standard's traits through their arguments.
    if (llvm::is_contained(piece.names, "operator") && scopes_of_classes_.contains(piece.scope)) return true;
    if (file_.matches(piece.head + 1, {"std", "::"}) && word_at(piece.head) == "struct") {
      Words own;
      add_words(file_, piece.head, piece.last, own);
      return llvm::any_of(own, [&](const auto& word) { return kept_classes_.contains(word.getKey()); });
    }
    return llvm::any_of(piece.names,
                        [&](const std::string& name) { return name != "operator" && words.contains(name); });
  }

  void keep(const Piece& piece) {
    if (file_.matches(piece.head, {"enum", "class"}) && !is_language(piece)) return;
    add_words(file_, piece.first, piece.last, wanted_);
    if (is_language(piece) || (word_at(piece.first + 1) == "define" && !wanted_in_language_.empty()))
      add_words(file_, piece.first, piece.last, wanted_in_language_);
    for (size_t index = piece.first + 1; index < piece.last; ++index) {
      if (word_at(index) == "##" && word_at(index - 1).starts_with("TILE2CU_")) pasted_.insert(word_at(index - 1));
    }
    if (piece.kind != Piece::Kind::declaration) return;
    used_scopes_.insert(llvm::StringRef(piece.scope).rsplit("::").second);
    if (word_at(piece.head) != "struct" && word_at(piece.head) != "class") return;
    scopes_of_classes_.insert(piece.scope);
    kept_classes_.insert_range(piece.names);
  }

  std::string text_of(const Piece& piece) const {
    const auto [begin, end] = bytes_of(file_, piece);
    return file_.text.substr(begin, end - begin);
  }

  bool is_directive(const Piece& piece, llvm::StringRef start) const {
    return piece.kind == Piece::Kind::directive && word_at(piece.first + 1).starts_with(start);
  }

  /// Up to the end of the namespace or branch that `index` is in. Those that are left empty go.
  std::string text_of_block(size_t& index) {
    std::string text;
    for (; index < pieces_.size(); ++index) {
      const Piece& piece = pieces_[index];
      if (piece.kind == Piece::Kind::closing || is_directive(piece, "el") || is_directive(piece, "endif")) break;
      if (piece.kind == Piece::Kind::opening) {
        text += text_of_namespace(index);
      } else if (is_directive(piece, "if")) {
        text += text_of_conditional(index);
      } else if (is_directive(piece, "include")) {
        const std::string line = file_.text_of(piece.first, piece.last).str();
        if (is_kept_[index] && (depth_ > 0 || included_.insert(line).second)) text += line + "\n";
      } else if (is_kept_[index]) {
        text += text_of(piece);
      }
    }
    return text;
  }

  std::string text_of_namespace(size_t& index) {
    const Piece& opening = pieces_[index];
    const std::string inner = text_of_block(++index);
    const std::string scope = cat(opening.scope, "::", join(opening.names, "::"));
    const bool is_named = !opening.names.empty() && wanted_.contains(opening.names.back());
    if (inner.empty() && (!is_named || opened_.contains(scope))) return "";
    opened_.insert(scope);
    return text_of(opening) + inner + text_of(pieces_[index]);
  }

  std::string text_of_conditional(size_t& index) {
    std::string text;
    bool is_empty = true;
    ++depth_;
    while (index < pieces_.size() && !is_directive(pieces_[index], "endif")) {
      text += text_of(pieces_[index]);
      const std::string inner = text_of_block(++index);
      is_empty &= inner.empty();
      text += inner;
    }
    --depth_;
    return is_empty ? "" : text + "#endif\n";
  }

  const JoinedHeaders& headers_;
  SourceFile file_;
  std::vector<Piece> pieces_;
  std::vector<bool> is_kept_;
  Words language_names_, wanted_, wanted_in_language_;
  /// The starts of names that macros put together.
  Words pasted_;
  Words used_scopes_, scopes_of_classes_, kept_classes_, included_, opened_;
  int depth_ = 0;
};

/// A `__tile__` function, or a type or constant of the language's.
bool serves_tile_code(const SourceFile& file, const Piece& piece, const Library& library) {
  if (piece.kind != Piece::Kind::declaration || piece.names.size() != 1 || piece.names.front() == "operator")
    return false;
  const auto tokens = llvm::ArrayRef(file.tokens).slice(piece.first, piece.last + 1 - piece.first);
  const auto has = [&](llvm::StringRef word) {
    return llvm::any_of(tokens, [&](const RawToken& token) { return token.text == word; });
  };
  const auto is_conditional = [](const RawToken& token) { return token.directive && token.text.starts_with("if"); };
  if (has("__host__") || has("__device__") || has("define") ||
      llvm::count_if(tokens, is_conditional) !=
          llvm::count_if(tokens, [](const RawToken& token) { return token.directive && token.text == "endif"; }))
    return false;
  return has("__tile__") ||
         (llvm::is_contained({"using", "typedef", "constexpr", "struct", "concept"}, file.tokens[piece.head].text) &&
          library.is_mentioned(file, piece.first, piece.last));
}

std::string without_tile_code(const std::string& text, const Library& library) {
  SourceFile file("", "", text);
  std::vector<Piece> unused;
  Words used;
  for (const Piece& piece : pieces_of(file)) {
    if (serves_tile_code(file, piece, library)) {
      unused.push_back(piece);
    } else {
      add_words(file, piece.first, piece.last, used);
    }
  }
  const auto is_used = [&](const Piece& piece) {
    const bool is_named = is_any_of(piece.names, used);
    if (is_named) add_words(file, piece.first, piece.last, used);
    return is_named;
  };
  while (std::erase_if(unused, is_used) > 0) {
  }
  const bool keeps_lines = llvm::StringRef(text).contains("\n#line ");
  for (const Piece& piece : unused) {
    auto [begin, end] = bytes_of(file, piece);
    const llvm::StringRef gone = llvm::StringRef(text).slice(begin, end);
    file.edits.insert({begin, end, std::string(keeps_lines ? gone.count('\n') : 0, '\n')});
  }
  return apply_edits(text, file.edits);
}

std::string without_own_includes(const std::string& text, JoinedHeaders& headers) {
  SourceFile file("", "", text);
  for (size_t hash = 0; hash < file.tokens.size(); ++hash) {
    if (file.tokens[hash].directive != hash || !file.matches(hash + 1, {"include"})) continue;
    const size_t last = file.last_of_directive(hash);
    const llvm::StringRef name = file.text_of(hash + 2, last).trim("<>\"");
    if (!is_own_header(name)) continue;
    headers.add(name);
    file.edits.insert(file.erasure(hash, last, /*keep_lines=*/llvm::StringRef(text).contains("\n#line ")));
  }
  return apply_edits(text, file.edits);
}

std::string with_single_blank_lines(std::string text) {
  for (size_t at = 0; (at = text.find("\n\n\n", at)) != std::string::npos;) text.erase(at, 1);
  return text;
}

}  // namespace

std::string make_standalone(const std::string& translation, const std::set<std::string>& macros) {
  JoinedHeaders headers;
  const std::string whole = without_own_includes(translation, headers);
  Library library(headers);
  const SourceFile program("", "", without_tile_code(whole, library));
  const size_t last = program.tokens.size() - 1;
  Words words, language_words;
  add_words(program, 0, last, words);
  if (library.is_mentioned(program, 0, last)) {
    // Generated kernels call functions that have the names of the language's.
    const size_t generated = program.token_at(program.text.rfind("\nnamespace tile2cu::runtime {")).value_or(last);
    add_words(program, 0, generated, language_words);
    for (size_t index = generated; index < last; ++index) {
      if (program.matches(index, {"::"})) add_words(program, index + 1, index + 1, language_words);
    }
  }
  std::string hiding, restoring;
  for (const std::string& macro : macros) {
    if (macro.size() != 1 || !llvm::isUpper(macro.front())) continue;
    hiding += cat("#pragma push_macro(\"", macro, "\")\n#undef ", macro, "\n");
    restoring += cat("#pragma pop_macro(\"", macro, "\")\n");
  }
  return cat("// ---- Start of what this file uses of tile2cu's headers\n", hiding,
             with_single_blank_lines(library.part_for(words, language_words)), restoring,
             "// ---- End of tile2cu's headers\n", program.text);
}

}  // namespace tile2cu::frontend
