// What a piece of code asks of a multiprocessor.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>

namespace tile2cu::transforms {

/// The parts of a multiprocessor that work side by side. Shared memory includes L1 and shuffles.
enum class Unit : uint8_t { Issue, Integer, Double, Special, Shared, Cache, Memory, Tensor, Launch };
constexpr auto kUnitNames =
    std::to_array<llvm::StringRef>({"issue", "integer pipe", "fp64 pipe", "special functions", "shared memory", "L2",
                                    "global memory", "tensor cores", "block launch"});

/// What a warp waits for.
enum class Stall : uint8_t { Load, Barrier, Exchange, Tensor, Launch };
constexpr auto kStallNames = std::to_array<llvm::StringRef>(
    {"loads", "barriers", "shuffles and shared reads", "the results of tensor cores", "the start of the block"});

/// Cycles, by what they are spent on.
template <class Kind, size_t Count>
struct Cycles {
  std::array<double, Count> of{};

  double& operator[](Kind kind) { return of.at(static_cast<size_t>(kind)); }
  double operator[](Kind kind) const { return of.at(static_cast<size_t>(kind)); }
  double total() const { return std::accumulate(of.begin(), of.end(), 0.0); }
  Kind largest() const { return static_cast<Kind>(std::ranges::max_element(of) - of.begin()); }
  double most() const { return (*this)[largest()]; }
  void add(const Cycles& other, double times = 1) {
    for (size_t i = 0; i < Count; ++i) of.at(i) += other.of.at(i) * times;
  }
};

/// How long each unit is busy.
using Busy = Cycles<Unit, kUnitNames.size()>;
using Stalls = Cycles<Stall, kStallNames.size()>;

/// Of one operation, for all the warps that run it.
struct Demand {
  Busy busy;
  /// From its operands to its results.
  Stalls latency;
  /// No warp goes on before all have come to it.
  bool joins = false;
};

inline llvm::StringRef unit_name(Unit unit) { return kUnitNames.at(static_cast<size_t>(unit)); }
inline llvm::StringRef stall_name(Stall stall) { return kStallNames.at(static_cast<size_t>(stall)); }

}  // namespace tile2cu::transforms
