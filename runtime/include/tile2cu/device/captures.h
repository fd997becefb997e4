// A kernel holds a struct as its scalars. Ordinary CUDA that captured it gets it back through this.
#pragma once

#include <tile2cu/device/types.h>

namespace tile2cu::runtime {

// An `Object` made of scalars that lie at these byte offsets.
template <class Object, size_t... Offsets>
class Rebuilt {
 public:
  template <class... Scalars>
  TILE2CU_WRAPPER explicit Rebuilt(Scalars... scalars) {
    (__builtin_memcpy(bytes_ + Offsets, &scalars, sizeof(Scalars)), ...);
  }

  TILE2CU_WRAPPER Object& operator*() { return *reinterpret_cast<Object*>(bytes_); }

 private:
  alignas(Object) unsigned char bytes_[sizeof(Object)] = {};
};

}  // namespace tile2cu::runtime
