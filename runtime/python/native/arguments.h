// Checks Python's arguments against a kernel's description, and lays them out as its launcher takes them.
#pragma once

#include <tile2cu/launch/library_format.h>

#include <vector>

#include "arrays.h"
#include "tensors.h"

namespace tile2cu::python {

// A parameter, or a part of one.
struct Slot {
  enum class Kind : uint8_t { scalar, pointer, array, record, span };
  enum class Layout : uint8_t { right, left, strided };

  Kind kind = Kind::record;
  // `path` is for messages, such as `image.data`.
  std::string name, path;
  // From the start of what holds it.
  size_t offset = 0, bytes = 0, alignment = 1;
  // Of a scalar or of what is pointed at; a pointer without one takes any array.
  std::optional<nb::dlpack::dtype> number;
  bool points_to_const = false;
  size_t length = 0;
  // An array has one, its element.
  std::vector<Slot> members;
  // What a span's type fixes.
  Layout layout = Layout::right;
  std::vector<std::optional<int64_t>> extents, strides;
  std::optional<int64_t> padding;
};

// The parameters of a description, as the members of one struct.
Slot read_parameters(nb::handle parameters);

class Packer {
 public:
  // It takes the device from the arrays, and the stream too if `finds_stream`.
  Packer(exports::Call& call, bool is_for_gpu, bool finds_stream, bool lists_empty_arrays = false)
      : call_(call), is_for_gpu_(is_for_gpu), finds_stream_(finds_stream), lists_empty_arrays_(lists_empty_arrays) {}

  // `base` is the offset of what holds the slot.
  void pack(const Slot& slot, nb::handle value, size_t base);

  const Tensors& tensors() const { return tensors_; }

 private:
  void pack_scalar(const Slot& slot, nb::handle value, size_t at);
  void pack_pointer(const Slot& slot, nb::handle value, size_t at);
  void pack_elements(const Slot& slot, nb::handle value, size_t at);
  void pack_record(const Slot& slot, nb::handle value, size_t at);
  void pack_span(const Slot& slot, nb::handle value, size_t at);
  void pack_axes(const Slot& span, const Slot& member, const Array& array, bool wants_strides, size_t base);
  void check_packed_layout(const Slot& span, const Array& array, size_t at);
  std::optional<Array> read_array(const Slot& slot, nb::handle value, bool needs_shape);
  void take_array(const Slot& named, const Slot& pointer, const Array& array, size_t at);
  void take_device_and_stream(const Slot& named, const Array& array);
  void store_integer(const Slot& named, nb::dlpack::dtype number, int64_t value, size_t at);
  template <class T>
  void store(size_t at, T value);

  exports::Call& call_;
  bool is_for_gpu_, finds_stream_, lists_empty_arrays_;
  // The first array.
  const Slot* leader_ = nullptr;
  // The library whose pending work is known to come before the kernel.
  const void* ordered_ = nullptr;
  Tensors tensors_;
  std::vector<exports::Region> regions_;
  // Parts of arguments, which nothing else may hold until the launch.
  std::vector<nb::object> kept_;
};

// Empty for anything else: a float, or an array of one integer, which would have to be fetched from its device.
std::optional<nb::object> as_integer(nb::handle value);

}  // namespace tile2cu::python
