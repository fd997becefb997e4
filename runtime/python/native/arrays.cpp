#include "arrays.h"

#include <algorithm>
#include <deque>
#include <vector>

namespace tile2cu::python {
namespace {

// DLPack's own structures, as far as they are used here.
struct Version {
  uint32_t major, minor;
};

struct VersionedTensor {
  Version version;
  void* owner;
  void (*release)(VersionedTensor*);
  uint64_t flags;
  nb::dlpack::dltensor tensor;
};

struct Exchange {
  Version version;
  const Exchange* older;
  void* unused_functions[3];
  int (*view)(void* object, nb::dlpack::dltensor* tensor);
  int (*current_stream)(int32_t device_type, int32_t device, void** stream);
};

constexpr uint32_t kDlpackMajor = 1;
constexpr uint64_t kReadOnlyFlag = 1;
constexpr int32_t kCpu = 1, kCuda = 2, kCudaHost = 3, kCudaManaged = 13;

struct NumberName {
  std::string_view name;
  nb::dlpack::dtype number;
};

constexpr NumberName kNumbers[] = {
    {"bool", {6, 8, 1}},         {"int8", {0, 8, 1}},       {"int16", {0, 16, 1}},       {"int32", {0, 32, 1}},
    {"int64", {0, 64, 1}},       {"uint8", {1, 8, 1}},      {"uint16", {1, 16, 1}},      {"uint32", {1, 32, 1}},
    {"uint64", {1, 64, 1}},      {"float16", {2, 16, 1}},   {"float32", {2, 32, 1}},     {"float64", {2, 64, 1}},
    {"bfloat16", {4, 16, 1}},    {"complex64", {5, 64, 1}}, {"complex128", {5, 128, 1}}, {"float8_e4m3fn", {10, 8, 1}},
    {"float8_e5m2", {12, 8, 1}},
};

const Exchange* exchange_of(nb::handle type) {
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") == 0) return nullptr;
  const auto* exchange = static_cast<const Exchange*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  while (exchange != nullptr && exchange->version.major != kDlpackMajor) exchange = exchange->older;
  return exchange != nullptr && exchange->view != nullptr ? exchange : nullptr;
}

}  // namespace

// How to read one type of array: through DLPack's C functions where it has them, else as tile2cu._adapters says.
struct Adapter {
  nb::object type;
  const Exchange* exchange;
  nb::object export_capsule, find_stream, stream_attribute;
  bool has_cupy_fields;
};

namespace {

const Adapter* adapter_of(nb::handle type) {
  static auto& known = *new std::deque<Adapter>;  // never destroyed: the interpreter is gone by then
  for (const Adapter& adapter : known) {
    if (adapter.type.is(type)) return &adapter;
  }
  if (!nb::hasattr(type, "__dlpack__")) return nullptr;
  const nb::object found = from_module("tile2cu._adapters", "adapter_for")(type);
  const Exchange* exchange = found.attr("reads_through_c").is(Py_True) ? exchange_of(type) : nullptr;
  known.push_back({nb::borrow(type), exchange, found.attr("export"), found.attr("find_stream"),
                   found.attr("stream_attribute"), found.attr("has_cupy_fields").is(Py_True)});
  return &known.back();
}

// Of NumPy's dtype objects, of which there is usually one for each type. Empty for those that have no name here.
std::optional<nb::dlpack::dtype> number_of(const nb::object& dtype) {
  static auto& known = *new std::vector<std::pair<nb::object, nb::dlpack::dtype>>;
  for (const auto& [object, number] : known) {
    if (object.is(dtype)) return number;
  }
  const auto* found = std::ranges::find(kNumbers, text_of(dtype), &NumberName::name);
  if (found == std::end(kNumbers)) return std::nullopt;
  if (known.size() < 2 * std::size(kNumbers)) known.emplace_back(dtype, found->number);
  return found->number;
}

}  // namespace

nb::dlpack::dtype number_named(std::string_view name) {
  const auto* found = std::ranges::find(kNumbers, name, &NumberName::name);
  if (found == std::end(kNumbers)) throw nb::value_error(("unknown element type " + std::string(name)).c_str());
  return found->number;
}

std::string name_of(nb::dlpack::dtype number) {
  const auto* found = std::ranges::find(kNumbers, number, &NumberName::number);
  return found != std::end(kNumbers) ? std::string(found->name) : "DLPack type " + std::to_string(number.code);
}

std::optional<Array> Array::of(nb::handle object, bool needs_shape) {
  Array array;
  array.adapter_ = adapter_of(object.type());
  if (array.adapter_ == nullptr) return std::nullopt;
  if (!needs_shape && array.adapter_->has_cupy_fields && array.read_cupy_fields(object)) return array;
  if (array.adapter_->exchange == nullptr) {
    array.read_capsule(object);
  } else if (array.adapter_->exchange->view(object.ptr(), &array.tensor_) != 0) {
    throw nb::python_error();
  }
  return array;
}

// CuPy lacks DLPack's C functions, and its capsules would take much of a call's time.
bool Array::read_cupy_fields(nb::handle object) {
  const auto intern = [](const char* name) { return nb::handle(PyUnicode_InternFromString(name)); };
  static const nb::handle is_contiguous = intern("_c_contiguous"), dtype = intern("dtype"), data = intern("data"),
                          address = intern("ptr"), device = intern("device_id");
  if (!nb::getattr(object, is_contiguous).is(Py_True)) return false;
  const std::optional<nb::dlpack::dtype> number = number_of(nb::getattr(object, dtype));
  if (!number) return false;
  const nb::object memory = nb::getattr(object, data);
  tensor_.data = reinterpret_cast<void*>(nb::cast<uintptr_t>(nb::getattr(memory, address)));
  tensor_.device = {kCuda, nb::cast<int32_t>(nb::getattr(memory, device))};
  tensor_.dtype = *number;
  return tensor_.device.device_id >= 0;
}

// The capsule is not consumed, so it releases the tensor itself.
void Array::read_capsule(nb::handle object) {
  capsule_ = adapter_->export_capsule(object);
  std::optional<nb::dlpack::dtype> real_number;
  if (nb::isinstance<nb::tuple>(capsule_)) {
    real_number = number_named(text_of(capsule_[1]));
    capsule_ = nb::object(capsule_[0]);
  }
  if (PyCapsule_IsValid(capsule_.ptr(), "dltensor") != 0) {
    tensor_ = *static_cast<const nb::dlpack::dltensor*>(PyCapsule_GetPointer(capsule_.ptr(), "dltensor"));
  } else {
    const auto* versioned = static_cast<VersionedTensor*>(PyCapsule_GetPointer(capsule_.ptr(), "dltensor_versioned"));
    if (versioned == nullptr) throw nb::python_error();
    if (versioned->version.major != kDlpackMajor) throw Refusal{PyExc_BufferError, "an array is not of DLPack 1"};
    tensor_ = versioned->tensor;
    is_read_only_ = (versioned->flags & kReadOnlyFlag) != 0;
  }
  tensor_.dtype = real_number.value_or(tensor_.dtype);
}

int64_t Array::stride(int axis) const {
  if (tensor_.strides != nullptr) return tensor_.strides[axis];
  return axis == rank() - 1 ? 1 : stride(axis + 1) * extent(axis + 1);
}

bool Array::is_empty() const { return std::count(tensor_.shape, tensor_.shape + rank(), 0) != 0; }

bool Array::is_contiguous() const {
  int64_t expected = 1;
  for (int axis = rank() - 1; axis >= 0; expected *= extent(axis--)) {
    if (extent(axis) > 1 && stride(axis) != expected) return is_empty();
  }
  return true;
}

bool Array::is_on_gpu() const {
  return tensor_.device.device_type == kCuda || tensor_.device.device_type == kCudaManaged;
}

bool Array::is_on_cpu() const { return tensor_.device.device_type == kCpu || tensor_.device.device_type == kCudaHost; }

void* Array::current_stream() const {
  void* stream = nullptr;
  if (adapter_->exchange != nullptr) {
    if (adapter_->exchange->current_stream(kCuda, device(), &stream) != 0) throw nb::python_error();
  } else if (!adapter_->find_stream.is_none()) {
    stream = PyLong_AsVoidPtr(nb::getattr(adapter_->find_stream(device()), adapter_->stream_attribute).ptr());
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
  }
  return stream;
}

std::string Array::describe_device() const {
  if (is_on_gpu()) return "cuda:" + std::to_string(device());
  return is_on_cpu() ? "the CPU" : "DLPack device type " + std::to_string(tensor_.device.device_type);
}

std::string Array::describe_shape() const {
  std::string extents, strides;
  for (int axis = 0; axis < rank(); ++axis) {
    extents += (axis > 0 ? ", " : "") + std::to_string(extent(axis));
    strides += (axis > 0 ? ", " : "") + std::to_string(stride(axis));
  }
  return "shape (" + extents + ") and strides (" + strides + ")";
}

}  // namespace tile2cu::python
