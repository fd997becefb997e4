// From schedule IR to the CUDA text at the end of a translated file.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringSet.h>

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "ir/kernel.h"

namespace tile2cu::codegen {

struct HostParameter {
  /// As it is spelled inside namespace `tile2cu::runtime`.
  std::string type;
  std::string name;
};

/// One instantiation of a tile kernel.
struct Instance {
  /// Unique in the file.
  std::string identifier;
  /// The `Kernel<...>` type by which its host function finds the launcher.
  std::string tag;
  std::vector<HostParameter> parameters;
  /// Of all targets; those of one target are adjacent, fastest first.
  std::vector<std::unique_ptr<ir::Kernel>> variants;
};

/// What was written for one variant.
struct Description {
  /// "fast", "unaligned", "general" or "only".
  std::string variant;
  std::string space, function, summary;
  /// What the launcher checks before it takes the variant.
  std::vector<std::string> checks;
  /// What it checks before it takes the instance whose accesses need no tests; empty if there is only one.
  std::string all_aligned;
};
using Descriptions = std::map<const ir::Kernel*, Description>;

struct PrintOptions {
  bool line_directives = false;
  /// The macros that may be defined at the end of the user's file.
  std::set<std::string> macros;
  /// The user's functions at global scope.
  std::set<std::string> functions;
  /// Is filled in, unless null.
  Descriptions* descriptions = nullptr;
};

/// An instance's code, unformatted and without its namespaces.
struct InstanceText {
  struct Variant {
    std::string function, shared_struct, text;
  };
  std::string constants;
  std::vector<Variant> variants;
  std::string launcher;
};

InstanceText print_parts(const Instance& instance, const PrintOptions& options);

/// The headers that are slow to compile, for the types and functions that `words` name.
std::string includes_for(const llvm::StringSet<>& words);

/// The CUDA kernels and their launchers.
std::string print_instances(llvm::ArrayRef<Instance> instances, const PrintOptions& options);

}  // namespace tile2cu::codegen
