// What a product was made of: every path that was looked at, found or not. That covers a header that newly shadows
// another, `__has_include` and links.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tile2cu::cache {

/// What a path leads to: no number for nothing, one for a folder, and a file's inode, time of change and size.
using Stamp = std::vector<int64_t>;
using Stamps = std::map<std::string, Stamp>;

Stamp stamp_of(const std::string& path);

/// Tells every living `Inputs` of a path, best before it is read.
void note_input(llvm::StringRef path);
/// The same for the prerequisites of Make rules.
void note_prerequisites(llvm::StringRef rules);
/// This file, or what lies in this folder, is no input.
void note_scratch(llvm::StringRef path);

/// Collects the paths that are noted while it lives.
class Inputs {
 public:
  Inputs();
  ~Inputs();
  Inputs(const Inputs&) = delete;
  Inputs& operator=(const Inputs&) = delete;

  /// Nothing if one has changed meanwhile, since it may have been read before that.
  std::optional<Stamps> stamps() const;

  static void note(const std::string& path, const Stamp& stamp);

 private:
  Inputs* outer_;
  int64_t started_ns_;
  Stamps first_seen_;
};

}  // namespace tile2cu::cache
