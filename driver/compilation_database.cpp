#include "driver/compilation_database.h"

#include <clang/Tooling/JSONCompilationDatabase.h>

#include <filesystem>

#include "driver/failure.h"
#include "driver/files.h"

namespace tile2cu::driver {
namespace {

namespace fs = std::filesystem;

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

}  // namespace

CompilerFlags flags_from_database(const std::string& folder, const std::string& file, const std::string& output) {
  const std::string path = fs::path(folder) / "compile_commands.json";
  std::string text = read_file(path), error;
  // CMake leaves a dollar sign doubled, as Make and Ninja need it.
  for (size_t at = 0; (at = text.find(R"(\\$$)", at)) != std::string::npos; ++at) text.erase(at + 2, 1);
  const auto database =
      clang::tooling::JSONCompilationDatabase::loadFromBuffer(text, error, clang::tooling::JSONCommandLineSyntax::Gnu);
  if (!database) throw Failure(ExitStatus::bad_input, "cannot read '" + path + "': " + error);
  const fs::path source = fs::absolute(file).lexically_normal();
  std::vector<clang::tooling::CompileCommand> commands;
  if (!output.empty()) commands = database->getCompileCommands(fs::absolute(output).lexically_normal().string());
  if (commands.empty()) commands = database->getCompileCommands(source.string());
  if (commands.empty()) commands = commands_of_translation(*database, source);
  if (commands.empty()) throw Failure(ExitStatus::bad_input, "'" + path + "' has no command for '" + file + "'");
  return read_command(commands.front().CommandLine, commands.front().Directory);
}

}  // namespace tile2cu::driver
