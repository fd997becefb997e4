// Loads, stores, atomics and addresses.
#include <tile2cu/emulator/spaces.h>

#include <cstring>

#include "formats.h"
#include "machine.h"

namespace ptx {
namespace {

using emulator::Order;
using emulator::Scope;

emulator::Atomic atomic_form(const Instruction& in, int bytes) {
  return {.bytes = static_cast<size_t>(bytes),
          .order = static_cast<Order>(in.choice({"relaxed", "acquire", "release", "acq_rel"}, 0)),
          .scope = in.has("cta") ? Scope::block : Scope::device,
          .reads = !in.is("st"),
          .update = nullptr};
}

Step decode_access(const Instruction& in) {
  const bool loads = !in.is("st"), is_shared = names_shared(in);
  const Operand& values = in.operands[loads ? 0 : 1];
  const Item address = in.item(loads ? 1 : 0);
  const Type type{in.type().kind, in.type().bits * in.type().count};
  const size_t bytes = type.bits / 8;
  emulator::Atomic form = atomic_form(in, type.bits / 8);
  if (!loads) form.update = [](uint64_t /*old*/, uint64_t value, uint64_t /*second*/) { return value; };
  if (in.choice({"volatile", "relaxed", "acquire", "release"}) >= 0) {
    return [=, &values](Machine& m) {
      const char* place = m.pointer(address, is_shared);
      for (size_t i = 0; i < values.size(); ++i) {
        const uint64_t old =
            emulator::atomic(place + i * bytes, form, loads ? 0 : low_bits(m(values[i]), type.bits), 0);
        if (loads) m.set(values[i], extended(old, type));
      }
    };
  }
  return [=, &values, is_checked = !in.has("param") && !in.has("param::entry")](Machine& m) {
    char* place = m.pointer(address, is_shared);
    char data[32];
    const size_t all = bytes * values.size();
    if (loads) is_checked ? emulator::load_vector(data, place, all) : void(std::memcpy(data, place, all));
    for (size_t i = 0; i < values.size(); ++i) {
      uint64_t bits = loads ? 0 : m(values[i]);
      loads ? std::memcpy(&bits, data + i * bytes, bytes) : std::memcpy(data + i * bytes, &bits, bytes);
      if (loads) m.set(values[i], extended(bits, type));
    }
    if (!loads) is_checked ? emulator::store_vector(place, data, all) : void(std::memcpy(place, data, all));
  };
}

// What the emulator passes on to an update as its second operand.
struct UpdateForm {
  std::string_view operation;
  Type type;
  uint64_t replacement;
};

uint64_t updated(uint64_t old, uint64_t value, uint64_t form_address) {
  const auto& [operation, type, replacement] =
      *reinterpret_cast<const UpdateForm*>(form_address);  // NOLINT(*-int-to-ptr)
  if (type.is_floating() && operation == "add") {
    const Format format(type);
    uint64_t sums = 0;
    for (int shift = 0; shift < type.count * type.bits; shift += type.bits)
      sums |= format.encode(format.decode(old >> shift) + format.decode(value >> shift)) << shift;
    return sums;
  }
  if (operation == "exch") return value;
  if (operation == "cas") return old == value ? replacement : old;
  if (type.is_floating()) refuse("the interpreter does not know this atomic on floats");
  const bool is_less = type.is_signed() ? sign_extended(old, type.bits) < sign_extended(value, type.bits) : old < value;
  if (operation == "min" || operation == "max") return is_less == (operation == "min") ? old : value;
  if (operation == "inc") return old >= value ? 0 : old + 1;
  if (operation == "dec") return old == 0 || old > value ? value : old - 1;
  if (operation == "add") return low_bits(old + value, type.bits);
  return operation == "and" ? old & value : operation == "or" ? old | value : old ^ value;
}

Step decode_atomic(const Instruction& in) {
  const Type type = in.type();
  const int first = in.is("atom") ? 1 : 0, bits = type.bits * type.count;
  emulator::Atomic form = atomic_form(in, bits / 8);
  form.update = updated;
  const std::initializer_list<std::string_view> operations{"add", "exch", "cas", "min", "max",
                                                           "inc", "dec",  "and", "or",  "xor"};
  const std::string_view operation = operations.begin()[in.choice(operations)];
  form.adds_floats = type.name == "f32" && operation == "add";
  return [=, &in, is_shared = names_shared(in)](Machine& m) {
    const char* place = m.pointer(in.item(first), is_shared);
    const Operand& values = in.operands[first + 1];
    if (values.size() > 1) emulator::check_vector_atomic(place, form.bytes * values.size());
    const UpdateForm own{operation, type, operation == "cas" ? low_bits(m(in.item(3)), bits) : 0};
    for (size_t i = 0; i < values.size(); ++i) {
      const uint64_t old = emulator::atomic(place + i * form.bytes, form, low_bits(m(values[i]), bits),
                                            reinterpret_cast<uintptr_t>(&own));
      if (first == 1) m.set(in.operands[0][i], old);
    }
  };
}

Step decode_address(const Instruction& in) {
  const Item d = in.item(0), a = in.item(1);
  const bool is_shared = names_shared(in);
  if (in.is("isspacep")) {
    const auto space = is_shared         ? emulator::Space::shared
                       : in.has("local") ? emulator::Space::local
                                         : emulator::Space::global;
    return [=](Machine& m) { m.set(d, emulator::space_of(m.pointer(a, false)) == space ? 1 : 0); };
  }
  if (in.is("mapa")) {
    return [=, rank = in.item(2)](Machine& m) {
      const void* twin = emulator::in_block(m.pointer(a, is_shared), m.integer(rank));
      m.set(d, is_shared ? Machine::shared_address(twin) : reinterpret_cast<uintptr_t>(twin));
    };
  }
  if (is_shared && in.has("to")) return [=](Machine& m) { m.set(d, Machine::shared_address(m.pointer(a, false))); };
  return [=](Machine& m) { m.set(d, reinterpret_cast<uintptr_t>(m.pointer(a, is_shared))); };
}

}  // namespace

Step decode_memory(const Instruction& in) {
  if (in.is("ld") || in.is("ldu") || in.is("st")) return decode_access(in);
  if (in.is("atom") || in.is("red")) return decode_atomic(in);
  if (in.is("cvta") || in.is("mapa") || in.is("isspacep")) return decode_address(in);
  if (!in.is("fence") && !in.is("membar")) return nullptr;
  if (in.has("proxy")) return [](Machine& /*m*/) { emulator::fence_async_proxy(); };
  if (in.has("mbarrier_init")) return [](Machine& /*m*/) { emulator::fence_barrier_init(); };
  return [](Machine& /*m*/) { emulator::fence(); };
}

}  // namespace ptx
