// Pairs of effects that threads must not have at the same time, and the paths on which they meet.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include <map>
#include <memory>
#include <set>

#include "ir/analysis/effects.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {

/// An effect as it looks from some point of the program.
struct Sighting {
  Effect effect;
  /// It belongs to another iteration, where the same values meant other addresses.
  bool is_stale = false;
  /// That iteration has another part of the same tile.
  bool is_of_other_part = false;
  bool is_behind_warp_barrier = false;

  bool operator==(const Sighting&) const = default;
};
using Sightings = std::vector<Sighting>;

/// Adds those that are new.
void merge(Sightings& into, llvm::ArrayRef<Sighting> more);

/// What has to be over before the threads go on.
class Hazards {
 public:
  Hazards() = default;
  /// Those between anything `earlier` and anything `later`, with no barrier of the team between.
  Hazards(const Kernel& kernel, llvm::ArrayRef<Sighting> earlier, llvm::ArrayRef<Sighting> later);

  /// The narrowest barrier that ends them all.
  Scope scope() const { return scope_; }
  /// That barrier's comment.
  std::string description() const;

 private:
  enum class Kind : uint8_t { Written, Read, StageRead, Overlaid, ArrayWritten, ArrayRead, Other };

  void add_on_buffers(const Kernel& kernel, const Sighting& earlier, const Sighting& later);
  void add_on_arrays(const Kernel& kernel, const Sighting& earlier, const Sighting& later);
  void add(Kind kind, const std::string& subject, Scope scope = Scope::Team);

  Scope scope_ = Scope::None;
  std::map<Kind, std::set<std::string>> subjects_;
};

/// Backward it finds what operations have finished, and forward what they start.
enum class Direction : uint8_t { Backward, Forward };

/// Follows the paths of one team as far as its barriers.
class Paths {
 public:
  explicit Paths(const Kernel& kernel) : kernel_(kernel) {}

  /// Remembered by address, so no operation may be added once one has been erased.
  const Effects& effects(const Op& op);

  /// Adds what lies in `op` before a barrier, seen from one of its ends. False if no path gets through.
  bool cross(const Op& op, Direction direction, Sightings& found);
  /// All that can be reached from `barrier`, if it were not there.
  Sightings around(const Op& barrier, Direction direction);
  /// All that one iteration of `loop` can reach in the earlier ones from its start, or in the later ones from its end.
  Sightings in_other_iterations(const Op& loop, Direction direction);

 private:
  /// From `first`, which may be null, to the end of its block.
  bool follow(const Op* first, Direction direction, Sightings& found);
  bool follow(const Block& block, Direction direction, Sightings& found);
  /// Whether the branches that the first iteration is known to take lead to a barrier. Only then adds to `found`.
  bool stops_in_first_iteration(const Op& loop, Sightings& found);

  const Kernel& kernel_;
  /// A barrier that does not count, and a loop that is in its first iteration.
  const Op *ignored_ = nullptr, *entered_ = nullptr;
  llvm::DenseMap<const Op*, std::unique_ptr<Effects>> effects_;
};

}  // namespace tile2cu::transforms
