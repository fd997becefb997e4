// Work across the blocks of a grid: a barrier, and scans by decoupled look-back (Merrill and Garland, 2016).
#pragma once

#include "tile2cu/language/atomics.h"
#include "tile2cu/language/extensions/combining.h"
#include "tile2cu/language/extensions/constructs.h"
#include "tile2cu/language/parts.h"

namespace tile2cu {

/// Waits for all blocks of the grid, and orders their earlier accesses before their later ones.
/// \code
/// ct::store(pointers, x);
/// tx::grid_sync();
/// \endcode
TILE2CU_FUNCTION inline void grid_sync() { language::join_grid(); }

/// The memory through which the tiles of one scan pass on their totals. It must be zero when the kernel starts.
/// \code
/// const int tile = state.next_tile();  // `state` is a parameter of type tx::scan_state<int>
/// \endcode
template <ct::arithmetic_scalar E>
class scan_state {
 public:
  using element_type = E;

  /// `memory` is on the device, and aligned to 8 bytes.
  TILE2CU_FUNCTION explicit scan_state(void* memory) : words_(static_cast<Word*>(memory)) {}

  TILE2CU_FUNCTION static constexpr size_t bytes(size_t tiles) { return (1 + tiles * kWords) * sizeof(Word); }

  /// 0, 1, 2 and so on, in the order of the calls. A block that takes its tile so waits only for blocks that run.
  TILE2CU_FUNCTION int next_tile() const { return static_cast<int>(ct::atomic_add<kOrder, kScope>(words_, Word{1})); }

  /// What a published total covers.
  enum class reach : std::uint8_t { nothing, own_tile, all_so_far };

  TILE2CU_FUNCTION void publish(int tile, E total, reach covered) const {
    const auto bits = static_cast<Word>(ct::element_bitcast<Bits>(total));
    const Word tag = static_cast<Word>(covered) << kHalf;
    ct::atomic_store<kOrder, kScope>(place_of(tile), tag | static_cast<std::uint32_t>(bits));
    if constexpr (kWords == 2) ct::atomic_store<kOrder, kScope>(place_of(tile) + 1, tag | bits >> kHalf);
  }

  /// A pair of what these tiles' totals cover, as `int`, and the totals. Before the first tile stands `initial`.
  template <class Tiles>
  TILE2CU_FUNCTION auto read(const Tiles& tiles, E initial) const {
    const auto exists = tiles >= 0;
    auto word = ct::atomic_load_masked<kOrder, kScope>(place_of(tiles), exists);
    auto covered = language::cast<int>(word >> kHalf);
    if constexpr (kWords == 2) {
      // Each half has its own tag, so halves of different totals show.
      const auto high = ct::atomic_load_masked<kOrder, kScope>(place_of(tiles) + 1, exists);
      covered = ct::select(language::cast<int>(high >> kHalf) == covered, covered, static_cast<int>(reach::nothing));
      word = high << kHalf | language::cast<Word>(language::cast<std::uint32_t>(word));
    }
    return pair{ct::select(exists, covered, static_cast<int>(reach::all_so_far)),
                ct::select(exists, ct::element_bitcast<E>(language::cast<Bits>(word)), initial)};
  }

 private:
  using Word = unsigned long long;
  using Bits = std::conditional_t<
      sizeof(E) == 1, std::uint8_t,
      std::conditional_t<sizeof(E) == 2, std::uint16_t, std::conditional_t<sizeof(E) == 4, std::uint32_t, Word>>>;

  // A word holds a tag and 32 bits of a total, which so need no fence between them.
  static constexpr int kHalf = 32, kWords = sizeof(E) == 8 ? 2 : 1;
  static constexpr auto kOrder = ct::memory_order::relaxed;
  static constexpr auto kScope = ct::thread_scope::device;

  template <class Tiles>
  TILE2CU_FUNCTION auto place_of(const Tiles& tiles) const {
    return words_ + 1 + language::cast<long long>(tiles) * kWords;
  }

  Word* words_;
};

/// Gives `initial` combined with the totals of all tiles before `tile`, and passes `total` on to the later ones.
/// \code
/// int before = tx::look_back([](int a, int b) { return a + b; }, 0, ct::sum(i), state, state.next_tile());
/// \endcode
TILE2CU_CALLS_TILE_CODE
template <class Function, class E>
TILE2CU_FUNCTION E look_back(Function function, std::type_identity_t<E> initial, std::type_identity_t<E> total,
                             const scan_state<E>& state, int tile) {
  using reach = typename scan_state<E>::reach;
  constexpr int width = language::warp_size;
  language::typed_function<Function, E> typed{function};
  const language::segmented_function<Function, E> from_last_start{typed};
  state.publish(tile, total, reach::own_tile);
  E before = initial;
  for (int end = tile; end > 0;) {
    const auto seen = state.read(tile2cu::arange<width>(end - width), initial);
    if (static_cast<bool>(ct::any_of<0>(seen.first == static_cast<int>(reach::nothing)))) continue;
    const auto window =
        language::combined<false, 0>(from_last_start, seen.first == static_cast<int>(reach::all_so_far), seen.second);
    before = end == tile ? static_cast<E>(window.second) : typed(static_cast<E>(window.second), before);
    if (static_cast<bool>(window.first)) break;
    end -= width;
    if (end == 0) before = typed(initial, before);
  }
  state.publish(tile, typed(before, total), reach::all_so_far);
  return before;
}

/// The inclusive scan of an array, of which `x` is the tile with this number. `initial` comes before the first element.
/// \code
/// auto larger = [](int a, int b) { return a > b ? a : b; };
/// auto peaks = tx::device_scan(larger, 0, tx::arange<64>(), state, state.next_tile());
/// \endcode
template <class Function, class E, size_t Length>
TILE2CU_FUNCTION auto device_scan(Function function, std::type_identity_t<E> initial, ct::tile<E, ct::shape<Length>> x,
                                  const scan_state<E>& state, int tile) {
  const auto total = static_cast<E>(tile2cu::reduce<0>(function, x));
  return tile2cu::scan<0>(function, x, tile2cu::seed(tile2cu::look_back(function, initial, total, state, tile)));
}

/// The same for sums, which start from zero.
/// \code auto sums = tx::device_partial_sum(tx::arange<64>(), state, state.next_tile()); \endcode
template <class E, size_t Length>
TILE2CU_FUNCTION auto device_partial_sum(ct::tile<E, ct::shape<Length>> x, const scan_state<E>& state, int tile) {
  static_assert(!std::is_same_v<E, bool>, "device_partial_sum needs numbers: convert with ct::element_cast<int>");
  using Add = language::combine<language::operation::add, ct::default_rounding_mode(), false>;
  const E total = ct::sum(x);
  // While the tiles before this one publish.
  const auto own = ct::partial_sum<0>(x);
  return tile2cu::look_back(Add{}, language::cast<E>(0), total, state, tile) + own;
}

}  // namespace tile2cu
