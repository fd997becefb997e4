#include "frontend/rewrite/word_edits.h"

#include <llvm/ADT/STLExtras.h>

#include <array>

namespace tile2cu::frontend {
namespace {

/// The last token of the hint or the cluster attribute that starts at `first`, if one does.
std::optional<size_t> end_of_hint(const SourceFile& file, size_t first) {
  const bool starts =
      file.matches(first, {"cutile", "::", "hint", "("}) || file.matches(first, {"tile2cu", "::", "cluster", "("});
  return starts ? std::optional(file.closing(first + 3)) : std::nullopt;
}

/// The last token of the attribute list that starts at `first`, if one does and holds nothing but hints.
std::optional<size_t> end_of_hint_list(const SourceFile& file, size_t first) {
  if (file.matches(first, {"[", "[", "using", "cutile", ":"})) return file.closing(first);
  if (!file.matches(first, {"[", "["}) || !end_of_hint(file, first + 2)) return std::nullopt;
  size_t next = first + 2;
  while (const auto last = end_of_hint(file, next)) {
    for (next = *last + 1; file.matches(next, {","});) ++next;
  }
  return file.matches(next, {"]", "]"}) ? std::optional(next + 1) : std::nullopt;
}

/// Whether the token is program text, rather than a name that a directive defines or tests.
bool is_code(const SourceFile& file, size_t index) {
  const auto hash = file.tokens[index].directive;
  return !hash || (file.matches(*hash, {"#", "define"}) && index > *hash + 2);
}

struct CompilerMacro {
  llvm::StringRef name, value;
  /// nvcc has no such macro, or gives it another value.
  bool differs_in_nvcc;
};

constexpr auto kCompilerMacros = std::to_array<CompilerMacro>({
    {"__CUDACC_TILE__", "1", true},
    {"__CUDACC_VER_MINOR__", "5", true},
    {"__CUDACC_VER_BUILD__", "0", true},
    {"__CUDACC_VER_MAJOR__", "13", false},
    {"__CUDACC__", "1", false},
});

/// The parameters of a kernel, once the word at `erased` no longer stands before them.
void align_parameters(SourceFile& file, size_t erased) {
  if (!file.matches(erased + 1, {"void"}) || erased + 3 >= file.tokens.size() || !file.matches(erased + 3, {"("}))
    return;
  const size_t open = erased + 3;
  if (file.text_of(erased, open).contains('\n') || !file.text_of(open, file.closing(open)).contains('\n')) return;
  file.refill(open, file.column_of(open) - (file.column_of(erased + 1) - file.column_of(erased)), strlen(" {"));
}

}  // namespace

void remove_hints(SourceFile& file, const RewriteOptions& options) {
  for (size_t index = 0; index < file.tokens.size(); ++index) {
    auto last = end_of_hint_list(file, index);
    if (!last) last = end_of_hint(file, index);
    // A bracket that is left open in a macro or in a branch not taken has no end to erase to.
    if (!last || file.tokens[*last].kind == clang::tok::eof) continue;
    if (file.matches(*last, {")", ","})) ++*last;
    file.edits.insert(file.erasure(index, *last, options.line_directives));
    index = *last;
  }
}

void remove_kernel_specifiers(SourceFile& file, const RewriteOptions& options, bool called_on_device) {
  bool in_declaration = false;
  for (size_t index = 0; index < file.tokens.size(); ++index) {
    const llvm::StringRef word = file.tokens[index].text;
    if (!is_code(file, index)) continue;
    if (word == "__tile_global__") in_declaration = true;
    if (word == "{" || word == ";" || word == "__global__") in_declaration = false;
    if (word == "__tile_global__" && called_on_device) {
      file.replace(index, index, "__host__ __device__");
    } else if (word == "__tile_global__" || (in_declaration && word == "__grid_constant__")) {
      file.edits.insert(file.erasure(index, index, options.line_directives));
      if (word == "__tile_global__" && !options.line_directives) align_parameters(file, index);
    }
  }
}

void redirect_runtime_calls(SourceFile& file) {
  constexpr auto kCalls = std::to_array<llvm::StringRef>(
      {"cudaLaunchKernel", "cudaLaunchKernelEx", "cudaLaunchKernelExC", "cudaFuncGetAttributes", "cudaFuncSetAttribute",
       "cudaFuncSetCacheConfig", "cudaOccupancyMaxActiveBlocksPerMultiprocessor"});
  for (size_t index = 1; index < file.tokens.size(); ++index) {
    if (!llvm::is_contained(kCalls, file.tokens[index].text) || !is_code(file, index)) continue;
    file.insert_before(index, "tile2cu::by_address::");
  }
}

std::map<std::string, std::string> keep_compiler_macros(SourceFile& file, const RewriteOptions& options) {
  std::map<std::string, std::string> definitions;
  for (size_t index = 0; index < file.tokens.size(); ++index) {
    const auto* macro = std::ranges::find(kCompilerMacros, file.tokens[index].text, &CompilerMacro::name);
    if (macro == kCompilerMacros.end() || !(macro->differs_in_nvcc || options.on_cpu())) continue;
    // Under its own name it would mislead the toolkit's headers.
    const std::string name = "TILE2CU_" + macro->name.trim('_').str();
    file.replace(index, index, name);
    definitions[name] = macro->value;
  }
  return definitions;
}

}  // namespace tile2cu::frontend
