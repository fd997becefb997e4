// One instantiation of a tile kernel, for one target.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ir/op.h"
#include "ir/schedule.h"
#include "ir/target/target.h"

namespace tile2cu::ir {

/// One argument of the kernel's body. A struct that is passed by value gives one for each scalar in it.
struct Parameter {
  /// The parameter of the source that holds it, counted after packs are expanded.
  int source_index = 0;
  /// Where it lies in that parameter, if that is a struct.
  std::optional<int64_t> byte_offset;
  bool is_restrict = false;
  /// The type of that parameter, without aliases.
  std::string source_type;
};

struct Hint {
  int64_t value = 0;
  Location location;
};

/// What the front end knows of a kernel besides its body.
struct Signature {
  /// Without namespaces and template arguments.
  std::string name;
  /// As a reader would write it: `library::fill<16>`.
  std::string display_name;
  Location location;
  const Target* target = nullptr;
  std::vector<Parameter> parameters;
  /// Those that apply to the target.
  std::map<std::string, Hint> hints;
  std::vector<Diagnostic> warnings;
  /// Those that the names of lengths are made of.
  std::vector<NamedLength> constants;
  /// The blocks that the program groups into a cluster.
  int cluster = 1;
  /// It is planned for the GPU with the least shared memory among those that run the target's code.
  bool is_compact = false;
  /// It has a barrier of the whole grid, so all its blocks must be resident, and all their threads must come to that.
  bool joins_grid = false;
};

struct Kernel {
  Signature signature;
  Schedule schedule;
  /// Its arguments are the parameters.
  Block body{nullptr};

  const Target& target() const { return *signature.target; }
  /// The shared memory that a block has on the GPUs that it is planned for.
  int64_t shared_capacity() const {
    return signature.is_compact ? target().least_shared_bytes() : target().shared_bytes;
  }
  /// It may start before the kernel ahead of it in the stream has ended.
  bool is_dependent() const {
    return hint("dependent_launch").value_or(0) && target().has_dependent_launch && !signature.joins_grid;
  }
  bool may_fuse() const { return hint("fuse_multiply_add") != 0; }
  /// Float sums may be regrouped across statements even if their terms can cancel.
  bool may_regroup_sums() const { return hint("regroup_sums") == 1; }
  std::optional<int64_t> hint(const std::string& key) const {
    const auto found = signature.hints.find(key);
    return found == signature.hints.end() ? std::nullopt : std::optional(found->second.value);
  }
};

}  // namespace tile2cu::ir
