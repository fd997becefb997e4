#include "frontend/standalone/headers.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Regex.h>

#include "frontend/installation.h"
#include "ir/base/diagnostics.h"
#include "ir/base/text.h"

namespace tile2cu::frontend {
namespace {

/// Resolves the conditionals about the emulator, the reference and the translator, and leaves the others.
class Branches {
 public:
  /// Whether the line stays. It may be changed for that.
  bool admit(std::string& line) {
    const llvm::StringRef text = line;
    if (text.starts_with("#if")) {
      const std::optional<bool> value = value_of(text);
      const bool stays = is_live() && !value;
      open_.push_back({.is_resolved = value.has_value(), .is_taken = value.value_or(true)});
      return stays;
    }
    if (open_.empty() || !(text.starts_with("#el") || text.starts_with("#endif"))) return is_live();
    Branch& branch = open_.back();
    const bool was_resolved = branch.is_resolved;
    if (text.starts_with("#endif")) {
      open_.pop_back();
    } else if (was_resolved && text.starts_with("#elif") && !branch.is_taken) {
      open_.pop_back();
      return admit(line.erase(1, 2));
    } else if (was_resolved) {
      branch.is_taken = !branch.is_taken;
    }
    return !was_resolved && is_live();
  }

 private:
  struct Branch {
    bool is_resolved, is_taken;
  };

  static std::optional<bool> value_of(llvm::StringRef line) {
    static const llvm::Regex kTest(
        R"(^#if(def |ndef | defined\()(TILE2CU_ON_CPU|TILE2CU_REFERENCE|__TILE2CU_PARSING__)(\)( &&[^|]*)?)?$)");
    return kTest.match(line) ? std::optional(line.starts_with("#ifndef")) : std::nullopt;
  }

  bool is_live() const { return llvm::all_of(open_, std::mem_fn(&Branch::is_taken)); }

  std::vector<Branch> open_;
};

std::string path_of_header(llvm::StringRef name) { return cat(installation().runtime_include, "/", name); }

}  // namespace

bool is_own_header(llvm::StringRef name) { return llvm::sys::fs::is_regular_file(path_of_header(name)); }

void JoinedHeaders::add(llvm::StringRef name) {
  if (name.ends_with("_macros.h") || name.contains("/emulator/") || !added_.emplace(name).second) return;
  const auto buffer = llvm::MemoryBuffer::getFile(path_of_header(name));
  if (!buffer) throw ir::InputError(nullptr, cat("cannot read '", path_of_header(name), "'; reinstall tile2cu"));
  const bool is_language = name.contains("/language/") || name.contains("/library/");
  Branches branches;
  // What stands before this is about the whole file.
  for (const llvm::StringRef written : llvm::split((*buffer)->getBuffer().split("#pragma once\n").second, '\n')) {
    std::string line = written.str();
    if (!branches.admit(line) || line.starts_with("// clang-format")) continue;
    const auto [directive, argument] = llvm::StringRef(line).split(' ');
    const llvm::StringRef included = argument.trim("<>\"");
    if (directive == "#include" && is_own_header(included)) {
      add(included);
    } else {
      text_ += line + "\n";
      is_language_.resize(text_.size(), is_language);
    }
  }
}

}  // namespace tile2cu::frontend
