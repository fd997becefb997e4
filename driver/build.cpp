#include "driver/build.h"

#include <llvm/ADT/STLExtras.h>

#include "cache/cache.h"
#include "driver/failure.h"
#include "driver/files.h"
#include "driver/lazy_library.h"
#include "driver/tool_inputs.h"
#include "driver/toolchain.h"
#include "driver/transcript.h"
#include "driver/translate.h"
#include "ir/base/text.h"

namespace tile2cu::driver {
namespace {

namespace json = llvm::json;

Built build_anew(const Options& options, const std::filesystem::path& folder) {
  const Toolchain toolchain(options);
  Translation translation = translate(options);
  const HeaderReports reports(folder);
  return {toolchain.compile(translation.text, folder), "", std::move(translation.dependencies),
          std::move(translation.header)};
}

/// Whether the build is wanted for more than the program and its messages.
bool has_other_effects(const Options& options) {
  return !options.dump_ir.empty() || llvm::any_of(options.nvcc_flags, [](llvm::StringRef flag) {
    return flag.contains("keep") || flag.contains("save-temps") || flag.contains("-time") || flag.starts_with("-M");
  });
}

std::vector<std::string> key_of(const Options& options) {
  std::vector<std::string> key = variables_of_tools();
  llvm::append_range(key, options.words_for_build);
  std::error_code error;
  llvm::append_values(key, std::filesystem::current_path(error).string(),
                      join(options.targets, ",", std::mem_fn(&ir::Target::name)),
                      cat(static_cast<int>(options.machine.value_or(Machine::gpu)), options.command == Command::load,
                          options.has_colors));
  return key;
}

std::optional<json::Object> build_into_cache(Options& options, const std::filesystem::path& folder,
                                             const std::string& path) {
  note_tools(options);
  const Transcript transcript;
  complete_options(options);
  std::string messages = Transcript::take();
  llvm::errs() << messages;
  std::optional<Built> built = build_lazy_library(options, folder);
  if (!built) {
    // The other way says it all again.
    Transcript::take();
    llvm::errs() << messages;
    built = build_anew(options, folder);
  }
  write_file(path, read_file(built->path), /*is_executable=*/true);
  const auto as_bytes = [](llvm::StringRef text) { return llvm::toHex(text); };
  return json::Object{{"messages", as_bytes(Transcript::take())},
                      {"header", as_bytes(built->header)},
                      {"dependencies", as_bytes(llvm::join(built->dependencies, llvm::StringRef("\0", 1)))}};
}

}  // namespace

Built build(Options options, const std::filesystem::path& folder) {
  const bool must_cache = options.command == Command::load;
  const std::filesystem::path name =
      std::filesystem::path(options.input).filename().replace_extension(options.shared ? "so" : "program");
  std::vector<std::string> key = key_of(options);
  if (has_other_effects(options)) key.push_back(folder);
  Options completed = options;
  const auto product = cache::find_or_make(
      key, name, [&](const std::string& path) { return build_into_cache(completed, folder, path); });
  if (!product && must_cache) {
    throw Failure(ExitStatus::bad_input, cat("cannot write to the cache '", cache::folder().string(),
                                             "'; set TILE2CU_CACHE to another folder"));
  }
  if (!product) {
    complete_options(options);
    return build_anew(options, folder);
  }
  const auto note = [&](llvm::StringRef kind) { return llvm::fromHex(product->notes.getString(kind).value_or("")); };
  llvm::errs() << note("messages");
  Built built{.path = product->held_path, .cached_path = product->path, .header = note("header")};
  const std::string dependencies = note("dependencies");
  for (const llvm::StringRef path : llvm::split(dependencies, '\0')) built.dependencies.emplace(path);
  return built;
}

}  // namespace tile2cu::driver
