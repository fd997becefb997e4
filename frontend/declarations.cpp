#include "frontend/declarations.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringMap.h>

#include "ir/base/text.h"

namespace tile2cu::frontend {
namespace {

class Splitter {
 public:
  explicit Splitter(const SourceFile& file) : file_(file), end_(file.tokens.size() - 1) {}

  std::vector<Piece> split() {
    std::vector<Piece> pieces;
    std::vector<std::string> scopes = {""};
    for (size_t first = 0; first < end_; first = pieces.back().last + 1) {
      Piece& piece = pieces.emplace_back(read(first));
      if (piece.kind == Piece::Kind::closing && scopes.size() > 1) scopes.pop_back();
      piece.scope = scopes.back();
      if (piece.kind == Piece::Kind::opening)
        scopes.push_back(piece.scope + join(piece.names, "", [](const std::string& name) { return "::" + name; }));
    }
    return pieces;
  }

 private:
  llvm::StringRef text(size_t index) const { return index < end_ ? file_.tokens[index].text : ""; }
  bool is_name(size_t index) const { return index < end_ && file_.tokens[index].kind == clang::tok::raw_identifier; }
  bool is_any(size_t index, std::initializer_list<llvm::StringRef> words) const {
    return llvm::is_contained(words, text(index));
  }

  /// The token after this one, or after its brackets or its directive.
  size_t next(size_t index) const {
    if (index < end_ && file_.tokens[index].directive == index) return file_.last_of_directive(index) + 1;
    return (is_any(index, {"(", "[", "{"}) ? file_.closing(index) : index) + 1;
  }

  size_t after_angles(size_t index) const {
    int64_t depth = 0;
    do {
      if (text(index) == "<") ++depth;
      if (is_any(index, {">", ">>", ">>>"})) depth -= static_cast<int64_t>(text(index).size());
      index = next(index);
    } while (depth > 0 && index < end_ && text(index) != ";");
    return index;
  }

  size_t after_constraint(size_t index) const {
    do {
      ++index;
      if (text(index) == "requires") index = text(index + 1) == "(" ? next(index + 1) : index + 1;
      while (text(index) == "::" || text(index + 1) == "::") ++index;
      index = is_name(index) && text(index + 1) == "<" ? after_angles(index + 1) : next(index);
    } while (is_any(index, {"&&", "||"}));
    return index;
  }

  size_t head_of(size_t index) const {
    while (true) {
      if (file_.matches(index, {"template", "<"})) {
        index = after_angles(index + 1);
      } else if (text(index) == "requires") {
        index = after_constraint(index);
      } else if (file_.matches(index, {"[", "["})) {
        index = next(index);
      } else {
        return index;
      }
    }
  }

  Piece read(size_t first) {
    if (file_.tokens[first].directive == first) return read_directive(first);
    if (text(first) == "}") return {Piece::Kind::closing, first, first};
    if (text(first) == "extern" && text(first + 2) == "{") return {Piece::Kind::opening, first, first + 2};
    if (const size_t word = first + (text(first) == "inline"); text(word) == "namespace") {
      Piece piece{Piece::Kind::opening, first, word + 1};
      for (; is_name(piece.last) || text(piece.last) == "::"; ++piece.last) {
        if (is_name(piece.last)) piece.names.emplace_back(text(piece.last));
      }
      if (text(piece.last) == "{") return piece;
    }
    if (text(first + 1) == "(" && makes_declarations(text(first))) return read_invocation(first);
    return read_declaration(first);
  }

  Piece read_directive(size_t hash) {
    Piece piece{Piece::Kind::directive, hash, file_.last_of_directive(hash)};
    if (is_any(hash + 1, {"define", "undef"})) piece.names.emplace_back(text(hash + 2));
    if (text(hash + 1) == "define") macros_[text(hash + 2)] = {hash + 3, piece.last};
    return piece;
  }

  /// Whether the macro's text ends as a declaration does.
  bool makes_declarations(llvm::StringRef name, int depth = 0) const {
    const auto macro = macros_.find(name);
    constexpr int kMostNested = 8;
    if (macro == macros_.end() || depth > kMostNested) return false;
    const auto [first, last] = macro->second;
    if (is_any(last, {"}", ";"})) return true;
    size_t call = first;
    while (next(call) <= last) call = next(call);
    return call > first && text(call) == "(" && makes_declarations(text(call - 1), depth + 1);
  }

  Piece read_invocation(size_t first) const {
    Piece piece{Piece::Kind::declaration, first, file_.closing(first + 1)};
    std::set<std::string> names, visited;
    for (size_t index = first + 2; index < piece.last; ++index) {
      if (is_name(index)) names.emplace(text(index));
    }
    add_names_in_macro(text(first), std::set(names), names, visited);
    piece.names.assign(names.begin(), names.end());
    if (text(piece.last + 1) == ";") ++piece.last;
    return piece;
  }

  void add_names_in_macro(llvm::StringRef name, const std::set<std::string>& arguments, std::set<std::string>& names,
                          std::set<std::string>& visited) const {
    const auto macro = macros_.find(name);
    if (macro == macros_.end() || !visited.emplace(name).second) return;
    for (size_t index = macro->second.first; index <= macro->second.second; ++index) {
      add_names_in_macro(text(index), arguments, names, visited);
      if (text(index) == "operator") names.emplace("operator");
      if (text(index) == "struct") names.emplace(text(index + 1));
      if (text(index) != "##") continue;
      for (const std::string& argument : arguments) {
        names.insert({cat(text(index - 1), argument), cat(argument, text(index + 1)),
                      cat(text(index - 1), argument, text(index + 3))});
      }
    }
  }

  Piece read_declaration(size_t first) const {
    Piece piece{Piece::Kind::declaration, first, first, head_of(first)};
    bool is_function = false, has_value = is_any(piece.head, {"using", "typedef", "namespace"});
    size_t index = piece.head;
    while (index < end_ && text(index) != ";") {
      if (text(index) == "requires" && is_function) {
        index = after_constraint(index);
        continue;
      }
      if (text(index) == "{" && is_function) {
        index = file_.closing(index);
        break;
      }
      if (text(index) == "operator") {
        piece.names = {text(index + 1).starts_with("\"") ? literal_suffix(index + 1) : "operator"};
        for (index += 2; index < end_ && text(index) != "(";) ++index;
        is_function = true;
      }
      if (!is_function) note_declarator(piece, index, has_value, is_function);
      const bool has_arguments = !has_value && is_name(index) && text(index + 1) == "<";
      index = has_arguments ? after_angles(index + 1) : next(index);
    }
    piece.last = std::min(index, end_ - 1);
    // A conditional that starts after its template parameters holds the other forms of it too.
    int64_t open = 0;
    for (index = first; index < end_ && (index <= piece.last || open > 0); ++index) {
      if (file_.tokens[index].directive != index) continue;
      if (text(index + 1).starts_with("if")) ++open;
      if (text(index + 1) == "endif" && --open == 0) piece.last = std::max(piece.last, file_.last_of_directive(index));
    }
    return piece;
  }

  std::string literal_suffix(size_t quotes) const {
    return (text(quotes).size() > 2 ? text(quotes).drop_front(2) : text(quotes + 1)).str();
  }

  void note_declarator(Piece& piece, size_t index, bool& has_value, bool& is_function) const {
    size_t after = is_name(index) && text(index + 1) == "<" ? after_angles(index + 1) : index + 1;
    while (after < end_ && file_.tokens[after].directive == after) after = next(after);
    const bool is_alias = is_any(piece.head, {"using", "typedef", "namespace"});
    if (text(index) == "=") has_value = true;
    if (text(index) == "," && !is_alias) has_value = false;
    if (text(index) == "{" && text(piece.head) == "enum" && !is_any(piece.head + 1, {"class", "struct"})) {
      for (size_t inner = index; inner < file_.closing(index); ++inner) {
        if (is_any(inner, {"{", ","}) && is_name(inner + 1)) piece.names.emplace_back(text(inner + 1));
      }
    }
    if (!is_name(index) || text(index) == "final") return;
    if (is_alias) {
      if (piece.names.empty() && is_any(index + 1, {"=", ";"})) piece.names.emplace_back(text(index));
    } else if (!has_value && text(after) == "(") {
      const bool is_specifier = is_any(index, {"alignas", "decltype", "__attribute__", "__launch_bounds__", "__align__",
                                               "__cluster_dims__", "static_assert", "__asm__"}) ||
                                macros_.contains(text(index));
      // After a variable's name, it is a call in the value, behind a comma among template arguments.
      is_function = !is_specifier && piece.names.empty();
      if (is_function) piece.names = {text(index).str()};
    } else if (!has_value && is_any(after, {"=", "{", ";", ",", "[", ":", "final", "__asm__"})) {
      piece.names.emplace_back(text(index));
      // What follows are its bases.
      has_value = text(after) == ":";
    }
  }

  const SourceFile& file_;
  size_t end_;
  /// The tokens after each one's name.
  llvm::StringMap<std::pair<size_t, size_t>> macros_;
};

}  // namespace

std::vector<Piece> pieces_of(const SourceFile& file) { return Splitter(file).split(); }

}  // namespace tile2cu::frontend
