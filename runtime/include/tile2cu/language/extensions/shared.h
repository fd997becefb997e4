// Arrays that belong to a block, and clusters of blocks that reach one another's.
#pragma once

#include "tile2cu/language/extensions/constructs.h"
#include "tile2cu/language/operators.h"
#include "tile2cu/language/pointers.h"
#include "tile2cu/language/shaping.h"

namespace tile2cu {

/// Uninitialised and row-major.
/// \code
/// tx::shared<float, Shape> buffer;
/// buffer.store(x);
/// auto reversed = ct::load(buffer.data() + 31 - ct::iota<Ints>());
/// \endcode
template <class E, class S>
class shared {
  static_assert(std::is_trivially_copyable_v<E> && !std::is_array_v<E> && std::is_same_v<E, std::remove_cv_t<E>> &&
                    !language::is_tile_v<E>,
                "a shared array's element must be a scalar or a trivially copyable struct, without const or volatile");
  static_assert(alignof(E) <= 16, "a shared array's element can be aligned to at most 16 bytes");
  static_assert(ct::tile_shape<S>, "a shared array's shape must be a ct::shape of positive, constant lengths");

 public:
  using element_type = E;
  using shape_type = S;

#ifdef TILE2CU_REFERENCE
  // NOLINTNEXTLINE(google-explicit-constructor): `{}` must reach it.
  shared(language::reference::source_line line = language::reference::this_line())
      : elements_(language::shared_array<E, S>(line.number)) {}
  ~shared() { emulator::end_shared_array(elements_); }
#else
  TILE2CU_FUNCTION shared() : elements_(language::shared_array<E, S>(0)) {}
#endif
  shared(const shared&) = delete;
  shared& operator=(const shared&) = delete;

  TILE2CU_FUNCTION E* data() { return elements_; }
  TILE2CU_FUNCTION const E* data() const { return elements_; }

  TILE2CU_FUNCTION auto load() const { return ct::load(pointers()); }

  TILE2CU_FUNCTION void store(E value) { ct::store(pointers(), value); }

  template <class From, class Shape>
  TILE2CU_FUNCTION auto store(const ct::tile<From, Shape>& values) {
    static_assert(language::check_write<E, S, ct::tile<From, Shape>>::done);
    ct::store(pointers(), values);
  }

  /// `data()` of another block of the cluster. A tile of ranks gives a tile of pointers.
  template <language::operand Ranks>
  TILE2CU_FUNCTION auto peer(const Ranks& ranks) {
    return shared::in_blocks(data(), ranks);
  }

  template <language::operand Ranks>
  TILE2CU_FUNCTION auto peer(const Ranks& ranks) const {
    return shared::in_blocks(data(), ranks);
  }

 private:
  TILE2CU_FUNCTION auto pointers() const {
    static_assert(ct::numeric_scalar<E>,
                  "load and store need an array of numbers: reach other elements through data()");
    return elements_ + ct::iota<ct::tile<int, S>>();
  }

  template <class Pointer, class Ranks>
  TILE2CU_FUNCTION static auto in_blocks(Pointer elements, const Ranks& ranks) {
    static_assert(ct::integral<language::element_t<Ranks>>, "a rank is an integer, or a tile of integers");
    return language::peer<language::with_element_t<Ranks, Pointer>>(elements, language::cast<int>(ranks));
  }

  E* elements_;
};

/// The block's place in its cluster, which `[[tile2cu::cluster(N)]]` before the kernel declares.
/// \code int rank = tx::cluster_rank(); \endcode
TILE2CU_FUNCTION inline int cluster_rank() { return language::block_rank(); }

/// Waits for the cluster's blocks, and orders their earlier accesses before their later ones.
/// \code tx::cluster_sync(); \endcode
TILE2CU_FUNCTION inline void cluster_sync() { language::join_cluster(); }

}  // namespace tile2cu
