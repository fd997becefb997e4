// The folder of built programs, libraries and precompiled headers. Several processes may use it at once, and it may
// hold other files.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Support/JSON.h>

#include <filesystem>

#include "cache/inputs.h"

namespace tile2cu::cache {

struct Product {
  std::string path;
  /// Leads this process and its children to the file even if another has removed it since.
  std::string held_path;
  /// Whatever its maker has said about it.
  llvm::json::Object notes;
};

/// Writes the file at the path that it is given, and returns its notes; or nothing, if it has failed.
using Maker = llvm::function_ref<std::optional<llvm::json::Object>(const std::string& path)>;

std::filesystem::path folder();

/// Creates the folder if need be.
bool is_writable();

/// The product that this tile2cu has made for `key`, unless one of its inputs has changed; else what `make` makes,
/// under a name like `name`. Nothing if that fails, or if the folder cannot be written.
std::optional<Product> find_or_make(llvm::ArrayRef<std::string> key, const std::filesystem::path& name, Maker make);

}  // namespace tile2cu::cache
