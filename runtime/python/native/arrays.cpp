#include "arrays.h"

#include <algorithm>
#include <deque>
#include <vector>

#include "tensors.h"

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
constexpr uint64_t kReadOnlyFlag = 1, kCopiedFlag = 2;
constexpr int32_t kCpu = 1, kCuda = 2, kCudaHost = 3, kCudaManaged = 13;
// A view of freed storage has its offset for an address. The driver maps no device memory as low as this.
constexpr uintptr_t kLowestDeviceAddress = uintptr_t{8} << 30;

struct NumberName {
  std::string_view name;
  nb::dlpack::dtype number;
};

constexpr NumberName kNumbers[] = {
    {"bool", {6, 8, 1}},
    {"int8", {0, 8, 1}},
    {"int16", {0, 16, 1}},
    {"int32", {0, 32, 1}},
    {"int64", {0, 64, 1}},
    {"uint8", {1, 8, 1}},
    {"uint16", {1, 16, 1}},
    {"uint32", {1, 32, 1}},
    {"uint64", {1, 64, 1}},
    {"float16", {2, 16, 1}},
    {"float32", {2, 32, 1}},
    {"float64", {2, 64, 1}},
    {"bfloat16", {4, 16, 1}},
    {"complex32", {5, 32, 1}},
    {"complex64", {5, 64, 1}},
    {"complex128", {5, 128, 1}},
    {"float8_e4m3fn", {10, 8, 1}},
    {"float8_e5m2", {12, 8, 1}},
    {"float8_e8m0fnu", {14, 8, 1}},
    // A byte for each element, as in ml_dtypes. Packed arrays have 4 bits here.
    {"float4_e2m1fn", {17, 8, 1}},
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
  nb::object export_capsule, streams, find_stream, stream_attribute;
  bool has_cupy_fields, is_tensor, may_be_wrapper;
};

namespace {

const Adapter* adapter_of(nb::handle type) {
  static auto& known = *new std::deque<Adapter>;  // never destroyed: the interpreter is gone by then
  for (const Adapter& adapter : known) {
    if (adapter.type.is(type)) return &adapter;
  }
  if (!nb::hasattr(type, "__dlpack__")) return nullptr;
  const nb::object found = from_module("tile2cu._adapters", "adapter_for")(type);
  const auto has = [&](const char* name) { return found.attr(name).is(Py_True); };
  const nb::object streams = found.attr("streams");
  known.push_back({nb::borrow(type), has("reads_through_c") ? exchange_of(type) : nullptr, found.attr("export"),
                   streams, nb::getattr(streams, "find", nb::none()), nb::getattr(streams, "attribute", nb::none()),
                   has("has_cupy_fields"), has("is_tensor"), has("may_be_wrapper")});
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

std::optional<Array> Array::of(nb::handle object, const Purpose& purpose) {
  Array array;
  array.object_ = object;
  array.adapter_ = adapter_of(object.type());
  if (array.adapter_ == nullptr) return std::nullopt;
  if (!purpose.needs_shape && array.adapter_->has_cupy_fields && array.read_cupy_fields()) return array;
  if (array.is_tensor()) {
    array.read_tensor(purpose);
  } else {
    array.read_dlpack(purpose);
  }
  if (array.tensor_.data == nullptr && !array.is_empty()) throw Unusable{"has no memory for its elements"};
  return array;
}

// CuPy lacks DLPack's C functions, and its capsules would take much of a call's time.
bool Array::read_cupy_fields() {
  static const nb::handle is_contiguous = interned("_c_contiguous"), dtype = interned("dtype"), data = interned("data"),
                          address = interned("ptr"), device = interned("device_id");
  if (!nb::getattr(object_, is_contiguous).is(Py_True)) return false;
  const std::optional<nb::dlpack::dtype> number = number_of(nb::getattr(object_, dtype));
  if (!number) return false;
  const nb::object memory = nb::getattr(object_, data);
  tensor_.data = reinterpret_cast<void*>(nb::cast<uintptr_t>(nb::getattr(memory, address)));
  tensor_.device = {kCuda, nb::cast<int32_t>(nb::getattr(memory, device))};
  tensor_.dtype = *number;
  return tensor_.device.device_id >= 0 && tensor_.data != nullptr;
}

// The whole examination takes microseconds, so on a GPU it is only for a tensor that gives cause.
void Array::read_tensor(const Purpose& purpose) {
  const auto examine = [&] {
    if (auto complaint = complaint_about(object_)) throw Unusable{*std::move(complaint)};
  };
  if (!purpose.is_for_gpu || adapter_->may_be_wrapper || may_have_lazy_sign(object_)) {
    examine();
    return read_dlpack(purpose);
  }
  try {
    read_dlpack(purpose);
  } catch (const nb::python_error&) {
    examine();
    throw;
  }
  const bool is_low = reinterpret_cast<uintptr_t>(data()) < kLowestDeviceAddress && !is_empty();
  if (is_low) examine();
}

void Array::read_dlpack(const Purpose& purpose) {
  if (adapter_->exchange == nullptr) return read_capsule(purpose);
  if (adapter_->exchange->view(object_.ptr(), &tensor_) != 0) throw nb::python_error();
}

// The capsule is not consumed, so it releases the tensor itself.
void Array::read_capsule(const Purpose& purpose) {
  const nb::object stream = purpose.is_for_gpu ? checked(PyLong_FromVoidPtr(purpose.stream)) : nb::none();
  const nb::object exported = adapter_->export_capsule(object_, stream), real_number = exported[1];
  capsule_ = exported[0];
  is_read_only_ = exported[2].is(Py_True);
  if (PyCapsule_IsValid(capsule_.ptr(), "dltensor") != 0) {
    tensor_ = *static_cast<const nb::dlpack::dltensor*>(PyCapsule_GetPointer(capsule_.ptr(), "dltensor"));
  } else {
    const auto* versioned = static_cast<VersionedTensor*>(PyCapsule_GetPointer(capsule_.ptr(), "dltensor_versioned"));
    if (versioned == nullptr) throw nb::python_error();
    if (versioned->version.major != kDlpackMajor) throw Refusal{PyExc_BufferError, "an array is not of DLPack 1"};
    if ((versioned->flags & kCopiedFlag) != 0) {
      throw Unusable{"hands over a copy of its memory; make the copy yourself, and pass that"};
    }
    tensor_ = versioned->tensor;
    is_read_only_ = is_read_only_ || (versioned->flags & kReadOnlyFlag) != 0;
  }
  if (!real_number.is_none()) tensor_.dtype = number_named(text_of(real_number));
}

bool Array::is_tensor() const { return adapter_->is_tensor; }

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

const void* Array::streams() const { return adapter_->streams.is_none() ? nullptr : adapter_->streams.ptr(); }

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

void Array::order_before(void* stream) const {
  if (streams() == nullptr) return;
  const auto current = reinterpret_cast<uintptr_t>(current_stream()), other = reinterpret_cast<uintptr_t>(stream);
  if (current != other) adapter_->streams.attr("order")(object_, current, other);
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
