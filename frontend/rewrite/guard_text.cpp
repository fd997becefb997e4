#include "frontend/rewrite/guard_text.h"

#include "frontend/rewrite/word_edits.h"
#include "ir/base/text.h"

namespace tile2cu::frontend {

GuardText write_guards(const Guards& guards, std::map<std::string, std::string> definitions,
                       const RewriteOptions& options) {
  const auto write = [&](const GuardList& list) {
    return join(list, "", [&](const auto& guard) {
      const auto& [text, place] = guard;
      // The `#error` of a conditional is its second line.
      const unsigned line = place.line - (text.starts_with("#if") && place.line > 1);
      return (options.line_directives && line > 0 ? line_directive(line, place.file) : "") + text;
    });
  };
  // A condition must see the CUDA compiler as the program's own does.
  const auto as_in_program = [&](const GuardList& list) {
    SourceFile file("", "", write(list));
    definitions.merge(keep_compiler_macros(file, options));
    return apply_edits(file.text, file.edits);
  };
  const std::string first = as_in_program(guards.before_program);
  const std::string last = as_in_program(guards.after_program) + write(guards.layouts);

  std::string start;
  for (const auto& [head, value] : definitions) {
    const std::string name = head.substr(0, head.find('(')), definition = cat("#define ", head, " ", value, "\n");
    const auto given = guards.given_macros.find(name);
    const bool is_checked = given != guards.given_macros.end() && !given->second.empty();
    start += is_checked ? cat("#ifndef ", name, "\n", definition, "#endif\n", given->second) : definition;
    // It has been read before, and defines `assert` anew each time.
    if (name == "NDEBUG") start += "#include <assert.h>\n";
  }
  start += first;
  return {start.empty() ? "" : cat("// As they were during the translation.\n", start, "\n"),
          last.empty() ? "" : cat("\n// What the kernels below have built in.\n", last),
          llvm::StringRef(start + last).contains("TILE2CU_EXPECT_")};
}

}  // namespace tile2cu::frontend
