// The program's own files as text, with the edits that turn them into the output.
#pragma once

#include <clang/Basic/TokenKinds.h>
#include <llvm/ADT/StringRef.h>

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

namespace tile2cu::frontend {

constexpr size_t kColumnLimit = 120;

/// A token as it is written, before any preprocessing.
struct RawToken {
  clang::tok::TokenKind kind;
  size_t begin, end;
  llvm::StringRef text;
  /// The index of the `#` that starts the directive which holds it.
  std::optional<size_t> directive;
};

/// Replaces bytes of a file. An edit that starts within another is dropped.
struct Edit {
  size_t begin, end;
  std::string text;

  /// By position; at one position insertions come first, and then the longest.
  bool operator<(const Edit& other) const {
    return std::tuple(begin, end != begin, other.end, text) <
           std::tuple(other.begin, other.end != other.begin, end, other.text);
  }
};

/// One inclusion of a file: a header that is included twice may need different edits each time.
class SourceFile {
 public:
  struct Include {
    std::string real_path;
    /// Null for system headers, and where the preprocessor skipped the file.
    std::unique_ptr<SourceFile> entered;
    bool is_angled = false;
  };

  SourceFile(std::string name, std::string real_path, std::string text);
  SourceFile(const SourceFile&) = delete;
  SourceFile& operator=(const SourceFile&) = delete;

  /// As diagnostics spell it.
  const std::string name;
  const std::string real_path;
  const std::string text;
  /// The last one is `eof`.
  const std::vector<RawToken> tokens;
  /// By the index of their `#`.
  std::map<size_t, Include> includes;
  std::set<Edit> edits;
  /// The text is not the one on disk.
  bool is_changed = false;

  std::optional<size_t> token_at(size_t offset) const;
  bool matches(size_t first, std::initializer_list<llvm::StringRef> words) const;
  /// The bracket that closes the one at `open`, or `eof`.
  size_t closing(size_t open) const;
  size_t last_of_directive(size_t hash) const;
  /// From the first of these tokens to the last, inclusive.
  llvm::StringRef text_of(size_t first, size_t last) const;
  size_t line_of(size_t token) const;
  size_t column_of(size_t token) const;
  llvm::StringRef indentation_of(size_t token) const;
  /// The line breaks among these tokens, in a form that can stand in their place.
  std::string line_breaks_in(size_t first, size_t last) const;

  Edit replacement(size_t first, size_t last, std::string with) const;
  /// Also takes the spaces that follow and, unless `keep_lines`, a line that would be left blank.
  Edit erasure(size_t first, size_t last, bool keep_lines) const;
  void replace(size_t first, size_t last, std::string with) { edits.insert(replacement(first, last, std::move(with))); }
  void insert_before(size_t token, std::string inserted);
  void insert_after(size_t token, std::string inserted);
  /// Breaks the list in the parentheses at `open` anew, for when that moves to `column` and `tail` characters follow
  /// the list. Leaves one with comments or directives as it is.
  void refill(size_t open, size_t column, size_t tail);

  /// This file, and all that it includes.
  std::vector<SourceFile*> tree();
};

std::string apply_edits(llvm::StringRef text, const std::set<Edit>& edits);
std::string string_literal(llvm::StringRef text);
std::string line_directive(size_t line, llvm::StringRef file);

}  // namespace tile2cu::frontend
