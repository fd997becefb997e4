// Reads the arrays of any library through DLPack.
#pragma once

#include <nanobind/ndarray.h>

#include <optional>
#include <string_view>

#include "refusal.h"

namespace tile2cu::python {

struct Adapter;

// Thrown for an array that no kernel can take. The text follows the parameter's name.
struct Unusable {
  std::string complaint;
};

// What an array is read for.
struct Purpose {
  bool is_for_gpu;
  void* stream;
  // Without this, a contiguous array on a GPU may come back with rank 0.
  bool needs_shape;
};

// Takes NumPy's names, such as `float32`.
nb::dlpack::dtype number_named(std::string_view name);
std::string name_of(nb::dlpack::dtype number);

// Valid while the Python object is alive and unchanged.
class Array {
 public:
  // Empty if the object is no array. Throws `Unusable`.
  static std::optional<Array> of(nb::handle object, const Purpose& purpose);

  nb::handle object() const { return object_; }
  // Whether it is PyTorch's.
  bool is_tensor() const;
  char* data() const { return static_cast<char*>(tensor_.data) + tensor_.byte_offset; }
  nb::dlpack::dtype number() const { return tensor_.dtype; }
  int rank() const { return tensor_.ndim; }
  int64_t extent(int axis) const { return tensor_.shape[axis]; }
  // In elements.
  int64_t stride(int axis) const;
  bool is_empty() const;
  bool is_contiguous() const;
  bool is_read_only() const { return is_read_only_; }

  bool is_on_gpu() const;
  bool is_on_cpu() const;
  int device() const { return tensor_.device.device_id; }
  // Stands for its library, if that has a current stream; else null.
  const void* streams() const;
  // The one that its library now queues work on.
  void* current_stream() const;
  // Makes `stream` wait for the current one. Other libraries have done so when they handed the array over.
  void order_before(void* stream) const;

  std::string describe_device() const;
  std::string describe_shape() const;

 private:
  bool read_cupy_fields();
  void read_tensor(const Purpose& purpose);
  void read_dlpack(const Purpose& purpose);
  void read_capsule(const Purpose& purpose);

  nb::handle object_;
  const Adapter* adapter_ = nullptr;
  nb::dlpack::dltensor tensor_;
  nb::object capsule_;
  bool is_read_only_ = false;
};

}  // namespace tile2cu::python
