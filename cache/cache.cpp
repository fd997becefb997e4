// An entry, `<key>.json`, names a product and lists what that was made of. Each use touches both.
#include "cache/cache.h"

#include <fcntl.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/SHA256.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <random>

#include "ir/base/diagnostics.h"
#include "ir/base/text.h"

namespace tile2cu::cache {
namespace {

namespace fs = std::filesystem;
namespace json = llvm::json;

constexpr llvm::StringLiteral kEntryStart = R"({"library": )";

std::string setting(llvm::StringRef name) { return llvm::sys::Process::GetEnv(name).value_or(""); }

int64_t byte_limit() {
  const std::string text = setting("TILE2CU_CACHE_MB");
  uint32_t megabytes = 1024;
  if (!text.empty() && !llvm::to_integer(text, megabytes, 10))
    throw ir::InputError(nullptr, cat("TILE2CU_CACHE_MB must be a whole number, not '", text, "'"));
  return int64_t{megabytes} << 20;
}

std::string digest(llvm::StringRef text) {
  return llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(text)), /*LowerCase=*/true).substr(0, 24);
}

std::string unique_word() {
  std::random_device random;
  return digest(cat(random(), " ", random(), " ", random()));
}

fs::path partial_file() { return folder() / cat(".tile2cu-", unique_word(), ".partial"); }

bool is_own(const fs::path& file, const struct stat& state) {
  constexpr time_t kAbandonedSeconds = 3600;
  const std::string name = file.filename();
  static const llvm::Regex kPartial(R"(^\.tile2cu-[0-9a-f]{24}\.partial$)"), kEntry(R"(^[0-9a-f]{24}\.json$)"),
      kProduct(R"(-[0-9a-f]{24}\.(so|program|pch)$)");
  if (kPartial.match(name)) return state.st_mtime < time(nullptr) - kAbandonedSeconds;
  if (!kEntry.match(name)) return kProduct.match(name);
  std::string start(kEntryStart.size(), ' ');
  std::ifstream(file).read(start.data(), static_cast<std::streamsize>(start.size()));
  return start == kEntryStart;
}

/// Removes what was used longest ago until the rest fits.
void trim(llvm::ArrayRef<fs::path> kept) {
  std::vector<std::tuple<time_t, int64_t, int64_t, fs::path>> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder(), error)) {
    struct stat state = {};
    if (stat(entry.path().c_str(), &state) == 0)
      files.emplace_back(state.st_ctim.tv_sec, state.st_ctim.tv_nsec, state.st_size, entry.path());
  }
  const auto excess_bytes = [&] {
    int64_t total = -byte_limit();
    for (const auto& file : files) total += std::get<2>(file);
    return total;
  };
  if (excess_bytes() <= 0) return;
  std::erase_if(files, [](const auto& file) {
    struct stat state = {};
    return stat(std::get<3>(file).c_str(), &state) != 0 || !is_own(std::get<3>(file), state);
  });
  llvm::sort(files);
  int64_t excess = excess_bytes();
  for (const auto& [seconds, nanoseconds, size, path] : files) {
    if (excess <= 0 || llvm::is_contained(kept, path)) continue;
    excess -= size;
    fs::remove(path, error);
  }
}

/// The descriptor stays open for good, and children inherit it.
bool hold(Product& product, const fs::path& file) {
  const int descriptor = open(file.c_str(), O_RDONLY);
  product.held_path = cat("/proc/self/fd/", descriptor);
  note_scratch(product.held_path);
  return descriptor >= 0;
}

std::optional<Product> find(const fs::path& entry) {
  const auto text = llvm::MemoryBuffer::getFile(entry.string());
  auto parsed = text ? llvm::expectedToOptional(json::parse((*text)->getBuffer())) : std::nullopt;
  json::Object* recorded = parsed ? parsed->getAsObject() : nullptr;
  if (!recorded || !recorded->getString("library") || !recorded->getObject("notes")) return std::nullopt;
  Product product{.path = folder() / recorded->getString("library")->str(),
                  .notes = std::move(*recorded->getObject("notes"))};
  json::Path::Root root;
  Stamps inputs;
  if (!json::fromJSON((*recorded)["files"], inputs, root)) return std::nullopt;
  const auto is_current = [](const auto& input) { return stamp_of(input.first) == input.second; };
  if (!llvm::all_of(inputs, is_current) || !hold(product, product.path)) return std::nullopt;
  for (const auto& [path, stamp] : inputs) Inputs::note(path, stamp);
  // This counts as a change. The time of writing must stay, since the Python package knows a library by it.
  const std::array<timespec, 2> times = {{{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}}};
  for (const char* path : {product.path.c_str(), entry.c_str()}) utimensat(AT_FDCWD, path, times.data(), 0);
  return product;
}

void record(const Product& product, const Stamps& inputs, const fs::path& entry) {
  json::Object files;
  for (const auto& [path, stamp] : inputs) {
    if (!json::isUTF8(path)) return;
    files[path] = json::Array(stamp);
  }
  const fs::path partial = partial_file();
  std::ofstream(partial) << cat(kEntryStart, json::Value(fs::path(product.path).filename().string()), R"(, "notes": )",
                                json::Value(json::Object(product.notes)), R"(, "files": )",
                                json::Value(std::move(files)), "}");
  std::error_code error;
  fs::rename(partial, entry, error);
}

}  // namespace

fs::path folder() {
  std::error_code error;
  if (!setting("TILE2CU_CACHE").empty()) return fs::absolute(setting("TILE2CU_CACHE"), error);
  llvm::SmallString<128> usual;
  llvm::sys::path::home_directory(usual);
  const std::string chosen = setting("XDG_CACHE_HOME");
  return fs::absolute(chosen.empty() ? fs::path(usual.c_str()) / ".cache" : fs::path(chosen), error) / "tile2cu";
}

bool is_writable() {
  std::error_code error;
  fs::create_directories(folder(), error);
  return !error && access(folder().c_str(), W_OK) == 0;
}

std::optional<Product> find_or_make(llvm::ArrayRef<std::string> key, const fs::path& name, Maker make) {
  byte_limit();
  const std::string compiler = llvm::sys::fs::getMainExecutable(nullptr, nullptr);
  const fs::path entry =
      folder() /
      (digest(cat(compiler, join(stamp_of(compiler), " "), llvm::join(key, llvm::StringRef("\0", 1)))) + ".json");
  if (auto found = find(entry)) return found;
  if (!is_writable()) return std::nullopt;

  const fs::path partial = partial_file();
  const llvm::scope_exit clean_up([&] { unlink(partial.c_str()); });
  const Inputs inputs;
  std::optional<json::Object> notes = make(partial);
  // The name is new, since the system would answer one that it has opened with the old code.
  std::string stem = name.stem().string().substr(0, 100);
  std::ranges::replace_if(stem, [](char character) { return !llvm::isASCII(character); }, '_');
  Product product{.path = folder() / cat(stem, "-", unique_word(), name.extension().string())};
  if (!notes || !hold(product, partial) || rename(partial.c_str(), product.path.c_str()) != 0) return std::nullopt;
  product.notes = *std::move(notes);
  if (const auto stamps = inputs.stamps()) record(product, *stamps, entry);
  trim({product.path, entry});
  return product;
}

}  // namespace tile2cu::cache
