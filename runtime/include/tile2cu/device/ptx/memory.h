// Shared memory, vector accesses and cp.async.
#pragma once

#include <tile2cu/device/ptx/assembly.h>

namespace tile2cu::runtime {

// The block's dynamic shared memory.
template <class T>
TILE2CU_WRAPPER T& shared_memory() {
  extern __shared__ __align__(1024) unsigned char tile2cu_shared_bytes[];
  return *reinterpret_cast<T*>(tile2cu_shared_bytes);
}

// The same place in the shared memory of a block of the cluster.
template <class T>
TILE2CU_WRAPPER T* in_block(T* shared, int rank) {
  T* remote = shared;
  TILE2CU_PTX_SM90("mapa.u64 %0, %1, %2;" : "=l"(remote) : "l"(shared), "r"(rank));
  return remote;
}

// The same for any rank, which means something only inside the cluster.
template <class T>
TILE2CU_WRAPPER T* peer(T* shared, int rank) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  return static_cast<T*>(__cluster_map_shared_rank(shared, rank));
#else
  return runtime::in_block(shared, rank);
#endif
}

// Starts a copy from global memory. What `source_bytes` leaves of the destination becomes zero.
// It takes no priority in L2: with one, ptxas 13.0 makes an illegal instruction of some shared addresses.
template <int Bytes>
TILE2CU_WRAPPER void copy_async(void* shared, const void* global, int source_bytes = Bytes) {
  static_assert(Bytes == 4 || Bytes == 8 || Bytes == 16);
  using Cache = detail::Pasted<detail::Text(Bytes == 16 ? ".cg" : ".ca")>;
  asm volatile("cp.async%0.shared.global [%1], [%2], %3, %4;" ::"C"(Cache::text), "r"(detail::shared_address(shared)),
               "l"(__cvta_generic_to_global(global)), "n"(Bytes), "r"(source_bytes)
               : "memory");
}

TILE2CU_WRAPPER void copy_commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Returns when all but the thread's `Pending` newest groups of copies have arrived.
template <int Pending>
TILE2CU_WRAPPER void copy_wait() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

namespace detail {

template <size_t Bytes>
using Vector = std::conditional_t<Bytes == 16, uint4, std::conditional_t<Bytes == 8, uint2, Bits<Bytes>>>;

template <size_t Bytes, class T>
TILE2CU_WRAPPER void load_vector(T* registers, const T* from) {
  if constexpr (Bytes == sizeof(T)) {
    *registers = *from;
  } else {
    const Vector<Bytes> vector = *reinterpret_cast<const Vector<Bytes>*>(from);
    __builtin_memcpy(static_cast<void*>(registers), &vector, Bytes);
  }
}

// Chooses between whole words, which spares narrow elements a select each.
template <size_t Bytes, class T>
TILE2CU_WRAPPER void load_vector_if(T* registers, const T* from, bool inside) {
  if constexpr (Bytes == sizeof(T)) {
    if (inside) *registers = *from;
  } else {
    Vector<Bytes> vector;
    __builtin_memcpy(&vector, static_cast<const void*>(registers), Bytes);
    if (inside) vector = *reinterpret_cast<const Vector<Bytes>*>(from);
    __builtin_memcpy(static_cast<void*>(registers), &vector, Bytes);
  }
}

template <size_t Bytes>
using WordSuffix = Pasted<Text(Bytes == 1 ? ".u8" : (Bytes == 2 ? ".u16" : ".u32"))>;
template <Evict E>
using CacheHints = Pasted<Text(E == Evict::first ? ".L1::evict_first" : ".L1::evict_last", ".L2::cache_hint")>;

// These two are for global memory alone.
template <size_t Bytes, Evict E>
TILE2CU_WRAPPER void load_evicting(void* registers, const void* from, bool inside) {
  uint32_t w[4] = {};
  __builtin_memcpy(w, registers, Bytes);
#define TILE2CU_LOAD(operands, ...)                                                             \
  asm volatile("{ .reg .pred p; setp.ne.u32 p, " operands "; }"                                 \
               : __VA_ARGS__                                                                    \
               : "r"(int{inside}), "l"(__cvta_generic_to_global(from)), "l"(cache_policy<E>()), \
                 "C"(WordSuffix<Bytes>::text), "C"(CacheHints<E>::text)                         \
               : "memory")
  if constexpr (Bytes == 16) {
    TILE2CU_LOAD("%4, 0; @p ld.global%8.v4%7 {%0, %1, %2, %3}, [%5], %6", "+r"(w[0]), "+r"(w[1]), "+r"(w[2]),
                 "+r"(w[3]));
  } else if constexpr (Bytes == 8) {
    TILE2CU_LOAD("%2, 0; @p ld.global%6.v2%5 {%0, %1}, [%3], %4", "+r"(w[0]), "+r"(w[1]));
  } else {
    TILE2CU_LOAD("%1, 0; @p ld.global%5%4 %0, [%2], %3", "+r"(w[0]));
  }
#undef TILE2CU_LOAD
  __builtin_memcpy(registers, w, Bytes);
}

template <size_t Bytes, Evict E>
TILE2CU_WRAPPER void store_evicting(void* to, const void* registers) {
  uint32_t w[4] = {};
  __builtin_memcpy(w, registers, Bytes);
#define TILE2CU_STORE(operands)                                                                                   \
  asm volatile("st.global%7" operands ", %1;" ::"l"(__cvta_generic_to_global(to)), "l"(cache_policy<E>()),        \
               "C"(WordSuffix<Bytes>::text), "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]), "C"(CacheHints<E>::text) \
               : "memory")
  if constexpr (Bytes == 16) {
    TILE2CU_STORE(".v4%2 [%0], {%3, %4, %5, %6}");
  } else if constexpr (Bytes == 8) {
    TILE2CU_STORE(".v2%2 [%0], {%3, %4}");
  } else {
    TILE2CU_STORE("%2 [%0], %3");
  }
#undef TILE2CU_STORE
}

// Changes no value. Each byte of a loaded vector gets its own register in one instruction, where nvcc takes two or
// more.
template <int N, class T>
TILE2CU_WRAPPER void separate_bytes(T* bytes) {
  if constexpr (!std::is_same_v<T, bool>) {
    uint32_t words[N / 4];
    __builtin_memcpy(words, bytes, N);
    TILE2CU_UNROLLED
    for (int i = 0; i < N; ++i) {
      const int fill = std::is_signed_v<T> ? 8 + i % 4 : 4;
      int extended;
      asm("prmt.b32 %0, %1, 0, %2;" : "=r"(extended) : "r"(words[i / 4]), "r"(fill * 0x1110 + i % 4));
      __builtin_assume(extended == static_cast<T>(extended));
      bytes[i] = static_cast<T>(extended);
    }
  }
}

// Changes no value. nvcc would shorten a vector's load to the words in use, and then not merge it with an equal one.
template <int N>
TILE2CU_WRAPPER void keep_together(uint32_t* words) {
  if constexpr (N == 2) asm("" : "+r"(words[0]), "+r"(words[1]));
  if constexpr (N == 4) asm("" : "+r"(words[0]), "+r"(words[1]), "+r"(words[2]), "+r"(words[3]));
}

TILE2CU_WRAPPER void store_global(size_t address, uint2 words) {
  asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(address), "r"(words.x), "r"(words.y) : "memory");
}

TILE2CU_WRAPPER void store_global(size_t address, uint4 words) {
  asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(words.x), "r"(words.y), "r"(words.z),
               "r"(words.w)
               : "memory");
}

template <size_t Bytes, class T>
TILE2CU_WRAPPER void store_vector(T* to, const T* registers) {
  if constexpr (Bytes == sizeof(T)) {
    *to = *registers;
  } else {
    Vector<Bytes> vector;
    __builtin_memcpy(&vector, static_cast<const void*>(registers), Bytes);
    if constexpr (Bytes >= 8) {
      // nvcc takes a plain store apart into words, and does not always put them together again.
      if (__isGlobal(to)) return store_global(__cvta_generic_to_global(to), vector);
    }
    *reinterpret_cast<Vector<Bytes>*>(to) = vector;
  }
}

}  // namespace detail
}  // namespace tile2cu::runtime
