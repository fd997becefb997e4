#include "frontend/rewrite/render.h"

#include <llvm/ADT/STLExtras.h>

#include <filesystem>

#include "frontend/installation.h"

namespace tile2cu::frontend {
namespace {

namespace fs = std::filesystem;

std::optional<size_t> find_pragma_once(const SourceFile& file) {
  for (size_t index = 0; index < file.tokens.size(); ++index) {
    if (file.tokens[index].directive == index && file.matches(index, {"#", "pragma", "once"})) return index;
  }
  return std::nullopt;
}

std::string normalize(llvm::StringRef text) {
  text.consume_front("\xEF\xBB\xBF");
  std::string result;
  for (size_t index = 0; index < text.size(); ++index) {
    if (!text.substr(index).starts_with("\r\n")) result += text[index] == '\r' ? '\n' : text[index];
  }
  if (!result.empty() && !result.ends_with('\n')) result += '\n';
  // A last line that ends in a backslash would swallow what follows.
  if (result.ends_with("\\\n")) result += '\n';
  return result;
}

class Renderer {
 public:
  Renderer(SourceFile& main_file, const RewriteOptions& options) : options_(options) {
    const std::vector<SourceFile*> files = main_file.tree();
    for (const SourceFile* file : files) {
      for (const SourceFile::Include& include : llvm::make_second_range(file->includes)) {
        if (options.is_standalone && !include.is_angled && include.entered) include.entered->is_changed = true;
      }
    }
    // Inlining a header is an edit to those that include it, so this goes on until nothing is added.
    for (bool has_grown = true; has_grown;) {
      has_grown = false;
      for (const SourceFile* file : llvm::reverse(files)) {
        if (inlined_.contains(file) || !needs_inlining(*file)) continue;
        has_grown = inlined_.insert(file).second;
        if (find_pragma_once(*file)) ++once_only_copies_[file->real_path];
      }
    }
  }

  std::string render(const SourceFile& file) const {
    std::set<Edit> edits = file.edits;
    for (const auto& [hash, include] : file.includes) {
      if (auto edit = edit_include(file, hash, include)) edits.insert(*edit);
    }
    redirect_quoted_includes(file, edits);
    if (const auto pragma = find_pragma_once(file)) {
      edits.insert(file.erasure(*pragma, *pragma + 2, options_.line_directives));
    }
    return (options_.line_directives ? line_directive(1, file.name) : "") + normalize(apply_edits(file.text, edits));
  }

 private:
  bool needs_inlining(const SourceFile& file) const {
    return !file.edits.empty() || file.is_changed || once_only_copies_.contains(file.real_path) ||
           llvm::any_of(llvm::make_second_range(file.includes), [&](const SourceFile::Include& include) {
             return inlined_.contains(include.entered.get()) || once_only_copies_.contains(include.real_path) ||
                    (options_.is_standalone && include.real_path.starts_with(installation().runtime_include));
           });
  }

  std::optional<Edit> edit_include(const SourceFile& file, size_t hash, const SourceFile::Include& include) const {
    const size_t last = file.last_of_directive(hash);
    if (inlined_.contains(include.entered.get())) {
      std::string text = inline_header(*include.entered);
      // The directive's own line break ends the last line.
      if (options_.line_directives) text += line_directive(file.line_of(last), file.name);
      return file.replacement(hash, last, options_.line_directives ? text : llvm::StringRef(text).drop_back().str());
    }
    if (once_only_copies_.contains(include.real_path)) return file.erasure(hash, last, options_.line_directives);
    const bool is_computed = file.tokens[hash + 2].kind == clang::tok::raw_identifier;
    if (is_computed && !include.is_angled && include.entered) {
      return file.replacement(hash + 2, last, path_from_output(include.real_path));
    }
    return std::nullopt;
  }

  std::string inline_header(const SourceFile& header) const {
    const std::string name = string_literal(fs::path(header.name).filename().string());
    std::string text = render(header);
    // The host's and the device's pass may each come to a different copy first.
    const auto copies = once_only_copies_.find(header.real_path);
    if (copies != once_only_copies_.end() && copies->second > 1) {
      const std::string guard = "TILE2CU_INLINED_" + std::to_string(std::distance(once_only_copies_.begin(), copies));
      text = "#ifndef " + guard + "\n#define " + guard + "\n" + text + "#endif\n";
    }
    return "// ---- Start of " + name + "\n" + text + "// ---- End of " + name + "\n";
  }

  /// Also those in branches that the parser did not take.
  void redirect_quoted_includes(const SourceFile& file, std::set<Edit>& edits) const {
    for (size_t index = 2; index < file.tokens.size(); ++index) {
      const RawToken& token = file.tokens[index];
      if (token.kind != clang::tok::string_literal || !token.directive) continue;
      if (!file.matches(index - 2, {"#", "include"}) && !file.matches(index - 2, {"__has_include", "("})) continue;
      const fs::path written = token.text.drop_front().drop_back().str();
      const fs::path header = fs::path(file.name).parent_path() / written;
      std::error_code error;
      if (written.is_absolute() || !fs::is_regular_file(header, error)) continue;
      if (options_.output_folder && fs::equivalent(*options_.output_folder / written, header, error)) continue;
      edits.insert(file.replacement(index, index, path_from_output(header)));
    }
  }

  /// Relative where the two have a folder in common, so that they can be moved together.
  std::string path_from_output(const fs::path& header) const {
    fs::path path = fs::weakly_canonical(fs::absolute(header).parent_path()) / header.filename();
    if (options_.output_folder) {
      const fs::path folder = fs::weakly_canonical(fs::absolute(*options_.output_folder));
      const auto common = std::distance(path.begin(), std::ranges::mismatch(path, folder).in1);
      if (common > 1) path = path.lexically_relative(folder);
    }
    return '"' + path.string() + '"';
  }

  const RewriteOptions& options_;
  std::set<const SourceFile*> inlined_;
  /// The inlined headers that have `#pragma once`, by their real path.
  std::map<std::string, int> once_only_copies_;
};

}  // namespace

std::string render(SourceFile& main_file, const RewriteOptions& options) {
  return Renderer(main_file, options).render(main_file);
}

}  // namespace tile2cu::frontend
