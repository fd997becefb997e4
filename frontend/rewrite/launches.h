// Rewrites `kernel<<<configuration>>>(arguments)`, wherever it is spelled.
#pragma once

#include "frontend/rewrite/options.h"
#include "frontend/rewrite/source_map.h"
#include "frontend/survey.h"

namespace tile2cu::frontend {

/// What a launch becomes.
struct LaunchForm {
  enum class Kind : uint8_t {
    /// In a template that was not instantiated, of a kernel that is not known.
    unknown,
    /// An ordinary kernel, left to nvcc.
    unchanged,
    /// A tile kernel's host function is called.
    host_function,
    /// The emulator runs the kernel's body.
    emulated,
    /// The same for a tile kernel, whose block size must be 1.
    reference,
    /// Decided at run time.
    by_address,
  };

  Kind kind = Kind::unknown;
  /// On the CPU: the kernel's pointer type, where the arguments cannot be passed on before they are converted.
  std::string pointer_type;

  bool operator==(const LaunchForm&) const = default;
};

class Launches {
 public:
  explicit Launches(const RewriteOptions& options) : options_(options) {}

  void add(const Survey& survey, const SourceMap& map, std::vector<Expansion>& expansions);
  /// Asks for the expansion of macros whose launch needs different forms in different uses.
  void expand_mixed_macros(std::vector<Expansion>& expansions) const;
  void write() const;
  bool any_by_address() const;

 private:
  struct Use {
    LaunchForm form;
    std::optional<Expansion> expansion;
  };

  /// A launch as it is spelled, by the indices of its tokens. One in a macro has a use for each expansion.
  struct Site {
    size_t callee = 0, configuration_end = 0, last = 0;
    std::vector<Use> uses;

    LaunchForm form() const;
  };

  RewriteOptions options_;
  /// By their `<<<`.
  std::map<Position, Site> sites_;
};

}  // namespace tile2cu::frontend
