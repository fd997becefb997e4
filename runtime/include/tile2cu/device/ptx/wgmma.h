// wgmma: a warpgroup's asynchronous product of 64 rows, N columns and 32 bytes of k.
// The sequence is wgmma_fence, the products, wgmma_commit, wgmma_wait, pin.
#pragma once

#include <tile2cu/device/ptx/wgmma_shapes.h>

namespace tile2cu::runtime {

namespace detail {

template <Operand A, Operand B>
using WgmmaSuffix = Pasted<Text(k_suffix(A), accumulator_suffix(A), suffix(A), suffix(B))>;

// The trailing operands: signs for floats, then for 16-bit types which operands in shared memory are transposed.
__host__ __device__ constexpr Text wgmma_options(Operand type, bool a_in_shared, Major a, Major b) {
  Text options(is_integer(type) ? "" : ", 1, 1");
  if (bytes_of(type) != 2) return options;
  if (a_in_shared) options.append(a == Major::k ? ", 0" : ", 1");
  options.append(b == Major::k ? ", 0" : ", 1");
  return options;
}

template <Operand Type, bool AInShared, Major A, Major B>
struct WgmmaOptions : Pasted<wgmma_options(Type, AInShared, A, B)> {};

}  // namespace detail

// d = a * b, plus d if `accumulate`. `a` and `b` are descriptors from SharedTile; a thread holds N / 2 values of d.
template <int N, class A, class B = A, Major MajorA = Major::k, Major MajorB = Major::k, class Acc>
TILE2CU_WRAPPER void wgmma(Acc* d, uint64_t a, uint64_t b, bool accumulate = true) {
  using Types = detail::WarpgroupProduct<N, A, B, Acc, MajorA, MajorB>;
  using Options = detail::WgmmaOptions<Types::a, true, MajorA, MajorB>;
  detail::WgmmaShape<N, Acc>::template issue<detail::WgmmaSuffix<Types::a, Types::b>, Options>(d, a, b, accumulate);
}

// The same with four words of `a` in each thread, which must stay untouched until the wait.
template <int N, class A, class B = A, Major MajorA = Major::k, Major MajorB = Major::k, class Acc>
TILE2CU_WRAPPER void wgmma(Acc* d, const uint32_t* a, uint64_t b, bool accumulate = true) {
  static_assert(MajorA == Major::k, "an operand in registers cannot be transposed");
  using Types = detail::WarpgroupProduct<N, A, B, Acc, MajorA, MajorB>;
  using Options = detail::WgmmaOptions<Types::a, false, MajorA, MajorB>;
  detail::WgmmaShape<N, Acc>::template issue<detail::WgmmaSuffix<Types::a, Types::b>, Options>(d, a, b, accumulate);
}

// Orders ordinary accesses to registers before the products that follow.
TILE2CU_WRAPPER void wgmma_fence() { TILE2CU_PTX_SM90A("wgmma.fence.sync.aligned;" :: : "memory"); }
TILE2CU_WRAPPER void wgmma_commit() { TILE2CU_PTX_SM90A("wgmma.commit_group.sync.aligned;" :: : "memory"); }

// Returns when all but the `Pending` newest groups of products are done.
// ptxas moves nothing across pmevent, which only counts for profilers. Otherwise it lifts the wait above arithmetic
// that should overlap the products, or lifts a use above the wait and answers that by serialising them.
template <int Pending>
TILE2CU_WRAPPER void wgmma_wait() {
  TILE2CU_PTX_SM90A("pmevent 0;\nwgmma.wait_group.sync.aligned %0;\npmevent 0;" ::"n"(Pending) : "memory");
}

// Keeps the C++ compiler from moving accesses to these registers across a fence or a wait.
template <class T, int Size>
TILE2CU_WRAPPER void pin(T (&registers)[Size]) {
  TILE2CU_UNROLLED
  for (int i = 0; i < Size; ++i) {
    if constexpr (std::is_array_v<T>) {
      pin(registers[i]);
    } else if constexpr (std::is_same_v<T, float>) {
      asm volatile("" : "+f"(registers[i])::"memory");
    } else {
      asm volatile("" : "+r"(registers[i])::"memory");
    }
  }
}

}  // namespace tile2cu::runtime
