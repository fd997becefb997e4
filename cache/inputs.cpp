#include "cache/inputs.h"

#include <llvm/ADT/STLExtras.h>
#include <sys/stat.h>

#include <chrono>

namespace tile2cu::cache {
namespace {

constexpr int64_t kSecondNs = 1'000'000'000;

Inputs* innermost_inputs = nullptr;

std::vector<std::string>& scratch_paths() {
  static std::vector<std::string> paths;
  return paths;
}

/// Some file systems keep only whole seconds, or even ones.
bool is_older(const Stamp& stamp, int64_t time_ns) {
  return stamp.size() <= 1 || stamp[1] + (stamp[1] % kSecondNs == 0 ? 2 * kSecondNs : 0) <= time_ns;
}

}  // namespace

Stamp stamp_of(const std::string& path) {
  struct stat state = {};
  if (stat(path.c_str(), &state) != 0) return {};
  if (!S_ISREG(state.st_mode)) return {0};
  // The time of the last change, unlike that of the last write, cannot be set back.
  return {static_cast<int64_t>(state.st_ino), state.st_ctim.tv_sec * kSecondNs + state.st_ctim.tv_nsec, state.st_size};
}

void note_input(llvm::StringRef path) {
  const auto holds_it = [&](const std::string& scratch) { return (path.str() + "/").starts_with(scratch); };
  if (innermost_inputs && llvm::none_of(scratch_paths(), holds_it)) Inputs::note(path.str(), stamp_of(path.str()));
}

void note_prerequisites(llvm::StringRef rules) {
  std::string word;
  for (size_t index = 0; index <= rules.size(); ++index) {
    const llvm::StringRef rest = rules.substr(index);
    if (rest.starts_with("\\ ") || rest.starts_with("\\#") || rest.starts_with("$$")) {
      word += rules[++index];
    } else if (!rest.empty() && !rest.starts_with("\\\n") && rest.front() != ' ' && rest.front() != '\n') {
      word += rest.front();
    } else {
      if (!word.empty() && !word.ends_with(':')) note_input(word);
      word.clear();
    }
  }
}

void note_scratch(llvm::StringRef path) { scratch_paths().push_back(path.str() + "/"); }

Inputs::Inputs()
    : outer_(std::exchange(innermost_inputs, this)),
      started_ns_(std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count()) {}

Inputs::~Inputs() { innermost_inputs = outer_; }

std::optional<Stamps> Inputs::stamps() const {
  for (const auto& [path, stamp] : first_seen_) {
    if (stamp_of(path) != stamp || !is_older(stamp, started_ns_)) return std::nullopt;
  }
  return first_seen_;
}

void Inputs::note(const std::string& path, const Stamp& stamp) {
  for (Inputs* inputs = innermost_inputs; inputs; inputs = inputs->outer_) inputs->first_seen_.try_emplace(path, stamp);
}

}  // namespace tile2cu::cache
