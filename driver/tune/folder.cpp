#include "driver/tune/folder.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SHA256.h>

#include <array>
#include <vector>

#include "driver/failure.h"
#include "driver/files.h"
#include "ir/base/text.h"

namespace tile2cu::driver {
namespace {

namespace fs = std::filesystem;

constexpr const char* kChecksums = "checksums.txt";
constexpr llvm::StringLiteral kChecksumsHead =
    "# tile2cu tune --prepare replaces only the files with these checksums.\n";
// The plan is written last and removed first, so a folder that has one is complete.
constexpr auto kSearchParts = std::to_array({"candidates", "files", "include", "measure.py", "plan.json"});

/// All but folders, relative to `folder`. Links are not followed.
std::vector<fs::path> files_of_search(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const char* part : kSearchParts) {
    const fs::file_status status = fs::symlink_status(folder / part);
    if (!fs::is_directory(status)) {
      if (fs::exists(status)) files.emplace_back(part);
      continue;
    }
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder / part)) {
      if (!fs::is_directory(entry.symlink_status())) files.push_back(entry.path().lexically_relative(folder));
    }
  }
  return files;
}

bool is_plain_file(const fs::path& path) { return fs::is_regular_file(fs::symlink_status(path)); }

/// Of the name and the contents.
std::string checksum_line(const fs::path& folder, const fs::path& file) {
  const std::string text = file.string() + '\0' + read_file(folder / file);
  return llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(text)), /*LowerCase=*/true) + "\n";
}

}  // namespace

void check_prepared_folder(const fs::path& folder) {
  if (!fs::exists(folder) || (fs::is_directory(folder) && fs::is_empty(folder))) return;
  if (!fs::is_directory(folder))
    throw Failure(ExitStatus::bad_input, cat("'", folder.string(), "' is a file; give --prepare a new folder"));
  const std::string checksums = is_plain_file(folder / kChecksums) ? read_file(folder / kChecksums) : "";
  if (!checksums.starts_with(kChecksumsHead))
    throw Failure(ExitStatus::bad_input, cat("'", folder.string(), "' holds other files; give --prepare a new folder"));
  for (const fs::path& file : files_of_search(folder)) {
    if (is_plain_file(folder / file) && llvm::StringRef(checksums).contains(checksum_line(folder, file))) continue;
    throw Failure(ExitStatus::bad_input, cat("'", (folder / file).string(),
                                             "' is not as tile2cu tune wrote it, and would be lost; move it away, or "
                                             "give --prepare a new folder"));
  }
}

void fill_prepared_folder(const fs::path& folder, const fs::path& from) {
  const std::vector<fs::path> files = files_of_search(from);
  std::vector<std::string> lines;
  lines.reserve(files.size());
  for (const fs::path& file : files) lines.push_back(checksum_line(from, file));
  llvm::sort(lines);

  check_prepared_folder(folder);
  fs::create_directories(folder);
  for (const char* part : llvm::reverse(kSearchParts)) fs::remove_all(folder / part);
  write_file(folder / kChecksums, kChecksumsHead.str() + llvm::join(lines, ""));
  for (const fs::path& file : files) {
    fs::create_directories((folder / file).parent_path());
    write_file(folder / file, read_file(from / file), /*is_executable=*/file == "measure.py");
  }
}

}  // namespace tile2cu::driver
