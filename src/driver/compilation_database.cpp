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

/// `tile2cu_sources` has `SOURCE/a/b.cu` compiled as `BUILD/TARGET.tile2cu/a/b.cu`, or `.cpp`. Takes the longest match.
std::vector<clang::tooling::CompileCommand> commands_of_translation(const clang::tooling::CompilationDatabase& database,
                                                                    fs::path source) {
  const std::string wanted = source.replace_extension().string();
  std::vector<clang::tooling::CompileCommand> best;
  size_t best_length = 0;
  for (const clang::tooling::CompileCommand& command : database.getAllCompileCommands()) {
    llvm::StringRef mirrored = llvm::StringRef(command.Filename).rsplit(".tile2cu/").second.rsplit('.').first;
    while (mirrored.starts_with("__/")) mirrored = mirrored.split('/').second;
    if (mirrored.size() <= best_length || !wanted.ends_with("/" + mirrored.str())) continue;
    best = {command};
    best_length = mirrored.size();
  }
  return best;
}

bool is_for_emulator(llvm::StringRef flag) {
  return flag == "-DTILE2CU_ON_CPU" || flag == "-DTILE2CU_REFERENCE" || flag.starts_with("-DTILE2CU_EMULATED_ARCH=") ||
         flag.ends_with("tile2cu/emulator/prelude.h");
}

}  // namespace

std::vector<std::string> flags_from_database(const std::string& folder, const std::string& file) {
  const std::string path = fs::path(folder) / "compile_commands.json";
  std::string error;
  const auto database = clang::tooling::JSONCompilationDatabase::loadFromBuffer(
      read_file(path), error, clang::tooling::JSONCommandLineSyntax::Gnu);
  if (!database) throw Failure(ExitStatus::bad_input, "cannot read '" + path + "': " + error);
  const fs::path source = fs::absolute(file).lexically_normal();
  auto commands = database->getCompileCommands(source.string());
  if (commands.empty()) commands = commands_of_translation(*database, source);
  if (commands.empty()) throw Failure(ExitStatus::bad_input, "'" + path + "' has no command for '" + file + "'");
  std::vector<std::string> flags;
  translate_flags(commands.front().CommandLine, commands.front().Directory, flags);
  std::erase_if(flags, is_for_emulator);
  return flags;
}

}  // namespace tile2cu::driver
