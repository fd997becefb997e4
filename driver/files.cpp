#include "driver/files.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/raw_ostream.h>
#include <unistd.h>

#include "cache/inputs.h"
#include "driver/failure.h"

namespace tile2cu::driver {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const std::string& action, const std::string& path, std::error_code error) {
  throw Failure(ExitStatus::bad_input, "cannot " + action + " '" + path + "': " + error.message());
}

std::error_code write_and_close(int descriptor, llvm::StringRef contents) {
  llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
  stream << contents;
  stream.close();
  const std::error_code error = stream.error();
  stream.clear_error();
  return error;
}

std::error_code replace_file(const std::string& path, llvm::StringRef contents, bool is_executable) {
  // A link keeps pointing at the file.
  std::error_code error;
  const std::string resolved = fs::weakly_canonical(path, error);
  if (error) return error;
  int descriptor = -1;
  llvm::SmallString<256> temporary;
  const unsigned mode = is_executable ? 0777 : 0666;
  error = llvm::sys::fs::createUniqueFile(fs::path(resolved).replace_filename(".tile2cu-%%%%%%%%").string(), descriptor,
                                          temporary, llvm::sys::fs::OF_None, mode);
  if (error) return error;
  error = write_and_close(descriptor, contents);
  if (!error) error = llvm::sys::fs::rename(temporary, resolved);
  if (error) unlink(temporary.c_str());
  return error;
}

std::string escape_for_make(llvm::StringRef path) {
  std::string escaped;
  for (const char character : path) {
    if (character == ' ' || character == '#') escaped += '\\';
    if (character == '$') escaped += '$';
    escaped += character;
  }
  return escaped;
}

}  // namespace

std::string read_file(const std::string& path) {
  cache::note_input(path);
  const auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer) fail("read", path, buffer.getError());
  return (*buffer)->getBuffer().str();
}

void write_file(const std::string& path, llvm::StringRef contents, bool is_executable) {
  std::error_code error;
  if (path.empty()) {
    error = write_and_close(dup(STDOUT_FILENO), contents);
  } else if (fs::is_other(fs::status(path, error))) {
    // A device or a pipe must not be replaced.
    int descriptor = -1;
    error = llvm::sys::fs::openFileForWrite(path, descriptor, llvm::sys::fs::CD_OpenExisting);
    if (!error) error = write_and_close(descriptor, contents);
  } else {
    error = replace_file(path, contents, is_executable);
  }
  if (error) fail("write", path.empty() ? "standard output" : path, error);
}

void check_output(const std::string& path, const std::set<std::string>& inputs) {
  if (path.empty()) return;
  std::error_code error;
  if (fs::is_directory(path, error)) fail("write", path, std::make_error_code(std::errc::is_a_directory));
  if (!fs::is_directory(fs::absolute(path).parent_path(), error)) {
    fail("write", path, std::make_error_code(std::errc::no_such_file_or_directory));
  }
  for (const std::string& input : inputs) {
    if (fs::equivalent(path, input, error)) {
      throw Failure(ExitStatus::wrong_call, "the output '" + path + "' would overwrite the input '" + input + "'");
    }
  }
}

std::string make_rule(const std::string& target, const std::set<std::string>& dependencies) {
  std::string rule = escape_for_make(target) + ":";
  for (const std::string& dependency : dependencies) rule += " \\\n  " + escape_for_make(dependency);
  return rule + "\n";
}

TemporaryFolder::TemporaryFolder() {
  llvm::SmallString<256> created;
  llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, created);
  // GCC would end the name of its list of headers at a space.
  const fs::path parent = created.str().contains(' ') ? "/tmp" : fs::absolute(created.c_str());
  if (const std::error_code error = llvm::sys::fs::createUniqueDirectory((parent / "tile2cu").string(), created)) {
    fail("create a folder in", "$TMPDIR", error);
  }
  path_ = created.c_str();
  cache::note_scratch(created);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace tile2cu::driver
