#include "arguments.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace tile2cu::python {
namespace {

using Kind = Slot::Kind;
using Code = nb::dlpack::dtype_code;

static_assert(std::endian::native == std::endian::little, "integers are narrowed by copying their first bytes");

size_t round_up(size_t value, size_t multiple) { return (value + multiple - 1) / multiple * multiple; }

std::optional<int64_t> read_fixed(nb::handle value) {
  return value.is_none() ? std::nullopt : std::optional(nb::cast<int64_t>(value));
}

Slot read_slot(nb::handle type, const std::string& path);

void read_members(Slot& record, nb::handle members) {
  for (const nb::handle member : members) {
    const std::string name = text_of(member["name"]);
    Slot& slot =
        record.members.emplace_back(read_slot(member["type"], record.path + (record.path.empty() ? "" : ".") + name));
    slot.name = name;
    slot.offset = round_up(record.bytes, slot.alignment);
    record.bytes = slot.offset + slot.bytes;
    record.alignment = std::max(record.alignment, slot.alignment);
  }
  record.bytes = round_up(record.bytes, record.alignment);
}

Slot read_slot(nb::handle type, const std::string& path) {
  Slot slot;
  slot.path = path;
  const std::string kind = text_of(type["kind"]);
  if (kind == "scalar" || kind == "pointer") {
    slot.kind = kind == "scalar" ? Kind::scalar : Kind::pointer;
    if (const nb::object number = type["number"]; !number.is_none()) slot.number = number_named(text_of(number));
    slot.points_to_const = slot.kind == Kind::pointer && nb::cast<bool>(type["const"]);
    slot.bytes = slot.alignment = slot.kind == Kind::pointer ? sizeof(void*) : slot.number.value().bits / 8;
  } else if (kind == "array") {
    slot.kind = Kind::array;
    slot.length = nb::cast<size_t>(type["length"]);
    const Slot& element = slot.members.emplace_back(read_slot(type["element"], path + "[]"));
    slot.bytes = slot.length * element.bytes;
    slot.alignment = element.alignment;
  } else {
    read_members(slot, type["members"]);
  }
  if (kind != "span") return slot;
  slot.kind = Kind::span;
  const std::string layout = text_of(type["layout"]);
  slot.layout = layout == "right" ? Slot::Layout::right : layout == "left" ? Slot::Layout::left : Slot::Layout::strided;
  for (const nb::handle extent : type["extents"]) slot.extents.push_back(read_fixed(extent));
  for (const nb::handle stride : type["strides"]) slot.strides.push_back(read_fixed(stride));
  slot.padding = read_fixed(type["padding"]);
  return slot;
}

[[noreturn]] void refuse(PyObject* exception, const Slot& slot, const std::string& complaint) {
  throw Refusal{exception, "'" + slot.path + "' " + complaint};
}

[[noreturn]] void refuse_type(const Slot& slot, const std::string& wanted, nb::handle value) {
  refuse(PyExc_TypeError, slot, "must be " + wanted + ", not " + text_of(value.type().attr("__name__")));
}

bool is_instance(nb::handle value, const char* module, const char* name) {
  return PyObject_IsInstance(value.ptr(), from_module(module, name).ptr()) == 1;
}

// NumPy's bool and the types of ml_dtypes are not among Python's classes of numbers.
nb::object plain_number(nb::handle value) { return from_module("tile2cu._adapters", "plain_number")(value); }

std::string an_array_of(const Slot& pointer) {
  return "an array" + (pointer.number ? " of " + name_of(*pointer.number) : "");
}

// The bytes from the lowest element to the highest.
exports::Region region_of(const Array& array, size_t pointer_offset, bool is_writable) {
  int64_t lowest = 0, highest = 0;
  for (int axis = 0; axis < array.rank(); ++axis) {
    const int64_t reach = (array.extent(axis) - 1) * array.stride(axis);
    (reach < 0 ? lowest : highest) += reach;
  }
  const int64_t element_bytes = (array.number().bits * array.number().lanes + 7) / 8;
  return {pointer_offset, array.data() + lowest * element_bytes,
          static_cast<size_t>((highest - lowest + 1) * element_bytes), is_writable};
}

}  // namespace

Slot read_parameters(nb::handle parameters) {
  Slot all;
  read_members(all, parameters);
  return all;
}

std::optional<nb::object> as_integer(nb::handle value) {
  if (PyLong_CheckExact(value.ptr())) return nb::borrow(value);
  const nb::object plain = PyLong_Check(value.ptr()) ? nb::borrow(value) : plain_number(value);
  if (!PyLong_Check(plain.ptr()) && !is_instance(plain, "numbers", "Integral")) return std::nullopt;
  return checked(PyNumber_Index(plain.ptr()));
}

template <class T>
void Packer::store(size_t at, T value) {
  std::memcpy(call_.arguments + at, static_cast<const void*>(&value), sizeof(value));
}

void Packer::pack(const Slot& slot, nb::handle value, size_t base) {
  const size_t at = base + slot.offset;
  switch (slot.kind) {
    case Kind::scalar:
      return pack_scalar(slot, value, at);
    case Kind::pointer:
      return pack_pointer(slot, value, at);
    case Kind::array:
      return pack_elements(slot, value, at);
    case Kind::record:
      return pack_record(slot, value, at);
    case Kind::span:
      return pack_span(slot, value, at);
  }
}

void Packer::store_integer(const Slot& named, nb::dlpack::dtype number, int64_t value, size_t at) {
  const bool is_signed = static_cast<Code>(number.code) == Code::Int;
  const int magnitude_bits = static_cast<Code>(number.code) == Code::Bool ? 1 : number.bits - (is_signed ? 1 : 0);
  if (const int64_t excess = value >> std::min(magnitude_bits, 63); excess != 0 && !(is_signed && excess == -1)) {
    refuse(PyExc_OverflowError, named, "has " + std::to_string(value) + ", which does not fit " + name_of(number));
  }
  std::memcpy(call_.arguments + at, &value, number.bits / 8);
}

void Packer::pack_scalar(const Slot& slot, nb::handle value, size_t at) {
  const nb::dlpack::dtype number = *slot.number;
  if (static_cast<Code>(number.code) == Code::Float) {
    const auto is_plain = [](nb::handle one) { return PyLong_CheckExact(one.ptr()) || PyFloat_Check(one.ptr()); };
    const nb::object plain = is_plain(value) ? nb::borrow(value) : plain_number(value);
    if (!is_plain(plain) && !is_instance(plain, "numbers", "Real")) refuse_type(slot, "a number", value);
    const double real = PyFloat_AsDouble(plain.ptr());
    if (real == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    return number.bits == 32 ? store(at, static_cast<float>(real)) : store(at, real);
  }
  const std::optional<nb::object> integer = as_integer(value);
  if (!integer) refuse_type(slot, static_cast<Code>(number.code) == Code::Bool ? "a bool" : "an integer", value);
  int overflow = 0;
  const int64_t small = PyLong_AsLongLongAndOverflow(integer->ptr(), &overflow);
  if (overflow == 0) return store_integer(slot, number, small, at);
  uint64_t large = 0;
  if (number != number_named("uint64") || !nb::try_cast(*integer, large)) {
    refuse(PyExc_OverflowError, slot, "has " + text_of(*integer) + ", which does not fit " + name_of(number));
  }
  store(at, large);
}

void Packer::pack_pointer(const Slot& slot, nb::handle value, size_t at) {
  if (value.is_none()) return store(at, nullptr);
  if (const std::optional<Array> array = read_array(slot, value, /*needs_shape=*/!is_for_gpu_)) {
    take_array(slot, slot, *array, at);
    if (array->is_contiguous()) return;
    refuse(PyExc_ValueError, slot,
           "is not contiguous: it has " + array->describe_shape() +
               "; pass a contiguous copy, or tile2cu.Strided(array) if the kernel is told the strides");
  }
  const bool is_address = is_instance(value, "tile2cu", "Address");
  if (!is_address && !is_instance(value, "tile2cu", "Strided")) refuse_type(slot, an_array_of(slot), value);
  const nb::object wrapped = value.attr(is_address ? "value" : "array");
  if (is_address) {
    uintptr_t address = 0;
    if (!nb::try_cast(wrapped, address)) refuse_type(slot, "an address from 0 up", wrapped);
    return store(at, address);
  }
  const std::optional<Array> array = read_array(slot, wrapped, /*needs_shape=*/true);
  if (!array) refuse_type(slot, an_array_of(slot), wrapped);
  take_array(slot, slot, *array, at);
}

std::optional<Array> Packer::read_array(const Slot& slot, nb::handle value, bool needs_shape) {
  try {
    return Array::of(value, {is_for_gpu_, call_.stream, needs_shape});
  } catch (const Unusable& unusable) {
    refuse(PyExc_ValueError, slot, unusable.complaint);
  }
}

void Packer::take_array(const Slot& named, const Slot& pointer, const Array& array, size_t at) {
  if (pointer.number && array.number() != *pointer.number) {
    refuse(PyExc_TypeError, named, "must be " + an_array_of(pointer) + ", not of " + name_of(array.number()));
  }
  if (is_for_gpu_ ? !array.is_on_gpu() : !array.is_on_cpu()) {
    refuse(PyExc_ValueError, named,
           "is on " + array.describe_device() + ", but the kernel was built for the " +
               (is_for_gpu_ ? "GPU; move the array, or load the source with on=\"emulator\""
                            : "CPU; move the array, or load the source with on=\"gpu\""));
  }
  if (array.is_read_only() && !pointer.points_to_const) {
    refuse(PyExc_ValueError, named, "is read-only, but the kernel may write it; declare its elements const");
  }
  if (array.is_tensor()) tensors_.add(array.object(), !pointer.points_to_const);
  if (is_for_gpu_) {
    take_device_and_stream(named, array);
  } else {
    if (array.is_empty() && !lists_empty_arrays_) return store(at, nullptr);
    regions_.push_back(region_of(array, at, !pointer.points_to_const));
    call_.regions = regions_.data();
    call_.region_count = regions_.size();
  }
  store(at, array.data());
}

void Packer::take_device_and_stream(const Slot& named, const Array& array) {
  if (leader_ == nullptr) {
    leader_ = &named;
    call_.device = array.device();
    if (finds_stream_) {
      call_.stream = array.current_stream();
      ordered_ = array.streams();
    }
  } else if (array.device() != call_.device) {
    refuse(PyExc_ValueError, named,
           "is on " + array.describe_device() + ", but '" + leader_->path +
               "' is on cuda:" + std::to_string(call_.device));
  }
  if (array.streams() == ordered_) return;
  array.order_before(call_.stream);
  ordered_ = array.streams();
}

void Packer::pack_elements(const Slot& slot, nb::handle value, size_t at) {
  const std::string wanted = "a sequence of " + std::to_string(slot.length);
  if (PySequence_Check(value.ptr()) == 0) refuse_type(slot, wanted, value);
  if (const size_t length = nb::len(value); length != slot.length) {
    refuse(PyExc_ValueError, slot, "must be " + wanted + ", not of " + std::to_string(length));
  }
  const Slot& element = slot.members.front();
  for (size_t index = 0; index < slot.length; ++index) {
    const nb::object item = checked(PySequence_GetItem(value.ptr(), static_cast<Py_ssize_t>(index)));
    pack(element, item, at + index * element.bytes);
    if (element.kind != Kind::scalar) kept_.push_back(item);
  }
}

void Packer::pack_record(const Slot& slot, nb::handle value, size_t at) {
  const bool is_dictionary = nb::isinstance<nb::dict>(value);
  // A named tuple goes by its names.
  const bool is_in_order = !is_dictionary && PySequence_Check(value.ptr()) != 0 &&
                           (PyTuple_CheckExact(value.ptr()) || !nb::hasattr(value, "_fields"));
  if (is_in_order && slot.members.size() == 1 && slot.members.front().kind == Kind::array) {
    return pack(slot.members.front(), value, at);
  }
  const auto refuse_members = [&] {
    std::string names;
    for (const Slot& member : slot.members) names += (names.empty() ? "" : ", ") + member.name;
    refuse(PyExc_TypeError, slot, "must be a tuple, dict or object with exactly the members (" + names + ")");
  };
  if ((is_dictionary || is_in_order) && nb::len(value) != slot.members.size()) refuse_members();
  for (size_t index = 0; index < slot.members.size(); ++index) {
    const Slot& member = slot.members[index];
    const nb::object item = is_in_order     ? checked(PySequence_GetItem(value.ptr(), static_cast<Py_ssize_t>(index)))
                            : is_dictionary ? nb::borrow(PyDict_GetItemString(value.ptr(), member.name.c_str()))
                                            : nb::getattr(value, member.name.c_str(), nb::handle());
    if (!item.is_valid()) refuse_members();
    pack(member, item, at);
    if (member.kind != Kind::scalar) kept_.push_back(item);
  }
}

void Packer::pack_span(const Slot& slot, nb::handle value, size_t at) {
  const Slot& data = slot.members.front();
  const std::optional<Array> array = read_array(slot, value, /*needs_shape=*/true);
  if (!array) refuse_type(slot, an_array_of(data), value);
  take_array(slot, data, *array, at + data.offset);
  if (static_cast<size_t>(array->rank()) != slot.extents.size()) {
    refuse(PyExc_ValueError, slot,
           "must have " + std::to_string(slot.extents.size()) + " axes, but has " + array->describe_shape());
  }
  const bool is_strided = slot.layout == Slot::Layout::strided;
  pack_axes(slot, slot.members[std::min<size_t>(1, slot.members.size() - 1)], *array, /*wants_strides=*/false, at);
  if (is_strided) pack_axes(slot, slot.members.back(), *array, /*wants_strides=*/true, at);
  if (!is_strided) check_packed_layout(slot, *array, at);
}

// Checks the values that the type fixes, and stores the others in `member`, which is not used if there are none.
void Packer::pack_axes(const Slot& span, const Slot& member, const Array& array, bool wants_strides, size_t base) {
  size_t at = base + member.offset;
  for (int axis = 0; axis < array.rank(); ++axis) {
    const std::optional<int64_t> fixed = (wants_strides ? span.strides : span.extents)[axis];
    int64_t value = wants_strides ? array.stride(axis) : array.extent(axis);
    // Libraries give any stride to an axis that is never stepped along.
    if (wants_strides && (array.extent(axis) <= 1 || array.is_empty()))
      value = fixed.value_or(std::max<int64_t>(value, 0));
    if (!fixed) {
      store_integer(span, *member.members.front().number, value, at);
      at += member.members.front().bytes;
    } else if (value != *fixed) {
      refuse(PyExc_ValueError, span,
             std::string("must have ") + (wants_strides ? "stride " : "length ") + std::to_string(*fixed) +
                 " on axis " + std::to_string(axis) + ", but has " + array.describe_shape());
    }
  }
}

// Also stores the padding, if the type leaves that open.
void Packer::check_packed_layout(const Slot& span, const Array& array, size_t at) {
  const bool is_right = span.layout == Slot::Layout::right;
  const auto axis_at = [&](int depth) { return is_right ? array.rank() - 1 - depth : depth; };
  int64_t padding = span.padding.value_or(1);
  if (!span.padding) {
    for (int depth = array.rank() - 1; depth > 0; --depth) {
      if (array.extent(axis_at(depth)) > 1) padding = std::max<int64_t>(array.stride(axis_at(depth)), 1);
    }
    store_integer(span, *span.members.back().number, padding, at + span.members.back().offset);
  }
  int64_t expected = 1;
  for (int depth = 0; depth < array.rank(); ++depth) {
    const int axis = axis_at(depth);
    if (array.extent(axis) > 1 && array.stride(axis) != expected && !array.is_empty()) {
      refuse(PyExc_ValueError, span,
             std::string("is in layout_") + (is_right ? "right" : "left") + " and needs stride " +
                 std::to_string(expected) + " on axis " + std::to_string(axis) + ", but has " + array.describe_shape());
    }
    expected *= depth == 0 ? round_up(array.extent(axis), std::max<int64_t>(padding, 1)) : array.extent(axis);
  }
}

}  // namespace tile2cu::python
