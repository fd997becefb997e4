// tile2cu._native: opens libraries, and calls their kernels.
#include <dlfcn.h>

#include <span>

#include "arguments.h"

namespace tile2cu::python {
namespace {

class Kernel {
 public:
  Kernel(nb::handle library, const nb::capsule& table, size_t index, nb::handle description, bool is_for_gpu,
         nb::handle signature)
      : entry_(static_cast<const exports::Table*>(table.data())->entries[index]),
        library_(nb::borrow(library)),
        description_(nb::borrow(description)),
        signature_(text_of(signature)),
        name_(text_of(description["name"])),
        parameters_(read_parameters(description["parameters"])),
        takes_grid_(nb::cast<bool>(description["takes_grid"])),
        is_for_gpu_(is_for_gpu) {}

  const std::string& name() const { return name_; }
  const std::string& signature() const { return signature_; }
  nb::object description() const { return description_; }
  bool has_stopped() const { return has_stopped_; }

  // For pickle: a kernel is an item of its library.
  nb::tuple reduce() const {
    return nb::make_tuple(from_module("operator", "getitem"), nb::make_tuple(library_, name_.c_str()));
  }

  void call(PyObject* arguments, PyObject* keywords) {
    if (keywords != nullptr && PyDict_Size(keywords) > (PyDict_GetItemString(keywords, "stream") != nullptr ? 1 : 0)) {
      const nb::object plain = from_module("tile2cu._arguments", "without_keywords")(
          description_, nb::handle(arguments), nb::handle(keywords));
      return call(PyTuple_GetItem(plain.ptr(), 0), PyTuple_GetItem(plain.ptr(), 1));
    }
    unsigned char few_bytes[512];
    std::vector<unsigned char> many_bytes(parameters_.bytes > sizeof(few_bytes) ? parameters_.bytes : 0);
    exports::Call call{{1, 1, 1}, -1, nullptr, many_bytes.empty() ? few_bytes : many_bytes.data(), nullptr, 0};
    const bool has_stream = keywords != nullptr && read_stream(keywords, call);
    Packer packer(call, is_for_gpu_, !has_stream);
    read_arguments(arguments, call, packer);
    if (call.grid[0] == 0 || call.grid[1] == 0 || call.grid[2] == 0) return;
    packer.tensors().tell_autograd(name_);
    const exports::Outcome outcome = enter(call);
    if (outcome.error == nullptr) return;
    has_stopped_ = outcome.has_stopped;
    throw Refusal{from_module("tile2cu", has_stopped_ ? "EmulatorFault" : "LaunchError").ptr(), outcome.error};
  }

  // For a caller that launches by itself, with stand-ins on the CPU for its arrays: the entry, whether that is for the
  // GPU, the grid, the arguments' bytes, and for each pointer its offset, its stand-in's address and whether it is
  // written.
  nb::tuple pack(const nb::tuple& arguments) const {
    std::vector<unsigned char> bytes(parameters_.bytes + 1);
    exports::Call call{{1, 1, 1}, -1, nullptr, bytes.data(), nullptr, 0};
    Packer packer(call, /*is_for_gpu=*/false, /*finds_stream=*/false, /*lists_empty_arrays=*/true);
    try {
      read_arguments(arguments.ptr(), call, packer);
    } catch (const Refusal& refusal) {
      PyErr_Format(refusal.exception, "%s: %s", name_.c_str(), refusal.message.c_str());
      throw nb::python_error();
    }
    nb::list pointers;
    for (const exports::Region& region : std::span(call.regions, call.region_count))
      pointers.append(
          nb::make_tuple(region.pointer_offset, reinterpret_cast<uintptr_t>(region.begin), region.is_writable));
    return nb::make_tuple(reinterpret_cast<uintptr_t>(entry_), is_for_gpu_,
                          nb::make_tuple(call.grid[0], call.grid[1], call.grid[2]),
                          nb::bytes(bytes.data(), bytes.size()), pointers);
  }

 private:
  void read_arguments(PyObject* arguments, exports::Call& call, Packer& packer) const {
    const size_t first = takes_grid_ ? 1 : 0, count = PyTuple_Size(arguments);
    if (count != first + parameters_.members.size()) {
      throw Refusal{PyExc_TypeError, "got " + std::to_string(count) + " arguments for " + signature_};
    }
    if (takes_grid_) read_grid(PyTuple_GetItem(arguments, 0), call);
    for (size_t index = first; index < count; ++index) {
      packer.pack(parameters_.members[index - first], PyTuple_GetItem(arguments, static_cast<Py_ssize_t>(index)), 0);
    }
  }

  // A launch waits if the GPU's queue is full. The emulator keeps the lock, as a fault leaves its own one taken.
  exports::Outcome enter(const exports::Call& call) const {
    if (!is_for_gpu_) return entry_(call);
    const nb::gil_scoped_release unlocked;
    return entry_(call);
  }

  static void read_grid(nb::handle grid, exports::Call& call) {
    constexpr int64_t kLimits[] = {INT32_MAX, UINT16_MAX, UINT16_MAX};
    const auto refuse = [&](PyObject* exception, const char* rule) {
      throw Refusal{exception, std::string("the grid ") + rule + ", not " + nb::repr(grid).c_str()};
    };
    const bool is_sequence = !PyLong_CheckExact(grid.ptr()) && (PyTuple_Check(grid.ptr()) || PyList_Check(grid.ptr()));
    const Py_ssize_t rank = is_sequence ? PySequence_Size(grid.ptr()) : 1;
    if (rank < 1 || rank > 3) refuse(PyExc_ValueError, "has one to three axes");
    for (Py_ssize_t axis = 0; axis < rank; ++axis) {
      const auto integer = is_sequence ? as_integer(checked(PySequence_GetItem(grid.ptr(), axis))) : as_integer(grid);
      if (!integer) refuse(PyExc_TypeError, "comes first, as an integer or a tuple of them");
      int overflow = 0;
      const int64_t blocks = PyLong_AsLongLongAndOverflow(integer->ptr(), &overflow);
      if (blocks < 0 || blocks > kLimits[axis])
        refuse(PyExc_ValueError, "must be from 0 to (2147483647, 65535, 65535)");
      call.grid[axis] = static_cast<uint32_t>(blocks);
    }
  }

  bool read_stream(nb::handle keywords, exports::Call& call) const {
    const nb::handle stream = PyDict_GetItemString(keywords.ptr(), "stream");
    if (!stream.is_valid() || stream.is_none()) return false;
    uintptr_t handle = 0;
    if (!PyLong_CheckExact(stream.ptr()) || !nb::try_cast(stream, handle)) {
      handle = nb::cast<uintptr_t>(from_module("tile2cu._adapters", "stream_handle")(stream));
    }
    if (is_for_gpu_) call.stream = reinterpret_cast<void*>(handle);
    return true;
  }

  exports::Entry entry_;
  nb::object library_, description_;
  std::string signature_, name_;
  Slot parameters_;
  bool takes_grid_, is_for_gpu_, has_stopped_ = false;
};

// A slot of the type, which spares each call the search for __call__ and among its overloads.
PyObject* call_kernel(PyObject* self, PyObject* arguments, PyObject* keywords) {
  if (!nb::inst_ready(self)) return PyErr_Format(PyExc_TypeError, "kernels come from tile2cu.load");
  Kernel& kernel = *nb::inst_ptr<Kernel>(self);
  try {
    kernel.call(arguments, keywords);
    return nb::none().release().ptr();
  } catch (const Refusal& refusal) {
    PyErr_Format(refusal.exception, "%s: %s", kernel.name().c_str(), refusal.message.c_str());
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_Format(PyExc_RuntimeError, "%s: %s", kernel.name().c_str(), error.what());
  }
  return nullptr;
}

// Libraries stay open: graphs and queued launches refer to their code.
nb::list open_library(const nb::bytes& path) {
  const auto refuse = [](const std::string& message) {
    PyErr_Format(from_module("tile2cu", "LoadError").ptr(), "%s", message.c_str());
    throw nb::python_error();
  };
  const std::string name = path.c_str();
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) refuse(dlerror());
  const auto first_table = reinterpret_cast<const exports::Table* (*)()>(dlsym(library, "tile2cu_library"));
  if (first_table == nullptr) refuse(name + " exports no kernels; build it with --export or --export-all");
  nb::list tables;
  for (const exports::Table* table = first_table(); table != nullptr; table = table->next) {
    if (table->version != exports::kFormatVersion) {
      refuse(name + " is in format " + std::to_string(table->version) + ", and this package reads format " +
             std::to_string(exports::kFormatVersion) + "; install the package of the tile2cu that built it");
    }
    tables.append(nb::make_tuple(nb::capsule(table), nb::str(table->description)));
  }
  return tables;
}

}  // namespace
}  // namespace tile2cu::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param, readability-identifier-naming)
  using namespace tile2cu::python;
  // Kernels are meant to live as long as the process.
  nb::set_leak_warnings(false);
  static PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(call_kernel)}, {0, nullptr}};
  nb::class_<Kernel>(module, "Kernel", nb::type_slots(slots), nb::is_weak_referenceable())
      .def(nb::init<nb::handle, const nb::capsule&, size_t, nb::handle, bool, nb::handle>())
      .def_prop_ro("name", [](const Kernel& kernel) { return nb::str(kernel.name().c_str()); })
      .def_prop_ro("description", &Kernel::description)
      .def_prop_ro("has_stopped", &Kernel::has_stopped)
      .def("pack", &Kernel::pack)
      .def("__copy__", [](nb::handle kernel) { return nb::borrow(kernel); })
      .def("__deepcopy__", [](nb::handle kernel, nb::handle /*memo*/) { return nb::borrow(kernel); })
      .def("__reduce__", &Kernel::reduce)
      .def("__repr__", [](const Kernel& kernel) { return nb::str(("<kernel " + kernel.signature() + ">").c_str()); });
  module.def("open_library", open_library);
}
