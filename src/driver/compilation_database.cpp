#include "driver/compilation_database.h"

#include <clang/Tooling/JSONCompilationDatabase.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

#include <array>
#include <filesystem>

#include "driver/failure.h"
#include "driver/files.h"

namespace tile2cu::driver {
namespace {

namespace fs = std::filesystem;

struct Spelling {
  llvm::StringRef written, ours;
  bool is_path;
};

constexpr llvm::StringLiteral kMoreFlags = "@";

// System folders become ordinary ones, since the front end leaves system headers untranslated.
constexpr auto kSpellings = std::to_array<Spelling>({
    {"--include-path", "-I", true},
    {"--system-include", "-I", true},
    {"-isystem", "-I", true},
    {"-iquote", "-I", true},
    {"-I", "-I", true},
    {"--define-macro", "-D", false},
    {"-D", "-D", false},
    {"--undefine-macro", "-U", false},
    {"-U", "-U", false},
    {"--std", "-std=", false},
    {"-std", "-std=", false},
    {"--pre-include", "--include=", true},
    {"-include", "--include=", true},
    {"--options-file", kMoreFlags, true},
    {"-optf", kMoreFlags, true},
    {"@", kMoreFlags, true},
});

std::vector<std::string> read_response_file(const std::string& path) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char*> words;
  llvm::cl::TokenizeGNUCommandLine(read_file(path), saver, words);
  return {words.begin(), words.end()};
}

void translate_flags(llvm::ArrayRef<std::string> words, const fs::path& folder, std::vector<std::string>& flags,
                     int depth = 0) {
  constexpr int kMaxDepth = 8;
  if (depth > kMaxDepth)
    throw Failure(ExitStatus::bad_input, "the compilation database's option files name each other");
  while (!words.empty()) {
    llvm::StringRef word = words.consume_front();
    // What follows these is for another tool, even if it looks like one of ours.
    if (word.starts_with("-X") && !word.contains('=') && !words.empty()) words.consume_front();
    if (word.starts_with("-stdlib") || word.starts_with("-include-")) continue;
    const auto* spelling =
        llvm::find_if(kSpellings, [&](const Spelling& one) { return word.starts_with(one.written); });
    if (spelling == kSpellings.end()) continue;
    word = word.drop_front(spelling->written.size());
    if (!word.consume_front("=") && word.empty() && !words.empty()) word = words.consume_front();

    // nvcc takes lists of paths.
    llvm::SmallVector<llvm::StringRef> values;
    word.split(values, ',', spelling->is_path ? -1 : 0, /*KeepEmpty=*/false);
    for (const llvm::StringRef value : values) {
      const std::string text = spelling->is_path ? (folder / value.str()).lexically_normal().string() : value.str();
      if (spelling->ours == kMoreFlags) {
        translate_flags(read_response_file(text), folder, flags, depth + 1);
      } else {
        flags.push_back(spelling->ours.str() + text);
      }
    }
  }
}

}  // namespace

std::vector<std::string> flags_from_database(const std::string& folder, const std::string& file) {
  const std::string path = fs::path(folder) / "compile_commands.json";
  std::string error;
  const auto database = clang::tooling::JSONCompilationDatabase::loadFromBuffer(
      read_file(path), error, clang::tooling::JSONCommandLineSyntax::Gnu);
  if (!database) throw Failure(ExitStatus::bad_input, "cannot read '" + path + "': " + error);
  const auto commands = database->getCompileCommands(fs::absolute(file).lexically_normal().string());
  if (commands.empty()) throw Failure(ExitStatus::bad_input, "'" + path + "' has no command for '" + file + "'");
  std::vector<std::string> flags;
  translate_flags(commands.front().CommandLine, commands.front().Directory, flags);
  return flags;
}

}  // namespace tile2cu::driver
