#include "ir/parser.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>

#include "ir/access.h"
#include "ir/base/text.h"
#include "ir/fields.h"
#include "ir/scanner.h"

namespace tile2cu::ir {
namespace {

/// Without the number that made it unique.
std::string name_in(llvm::StringRef label) {
  const auto [name, number] = label.rsplit('.');
  if (llvm::all_of(label, llvm::isDigit)) return {};
  return (!number.empty() && llvm::all_of(number, llvm::isDigit) ? name : label).str();
}

template <class E>
std::optional<E> enumerator_named(llvm::StringRef name) {
  const auto names = names_of(E{});
  const auto* found = llvm::find(names, name);
  return found == names.end() ? std::nullopt : std::optional(static_cast<E>(found - names.begin()));
}

class KernelParser {
 public:
  KernelParser(Scanner& in, Kernel& kernel) : in_(in), kernel_(kernel) {}

  void parse() {
    if (!in_.take_word("kernel")) in_.refuse("expected 'kernel'");
    kernel_.signature.location = in_.location();
    kernel_.signature.display_name = kernel_.signature.name = in_.word();
    kernel_.signature.target = find_target("sm_90a");
    read_arguments(kernel_.body);
    in_.expect("{");
    in_.end_line();
    while (read_declaration()) in_.end_line();
    read_ops(kernel_.body);
    in_.end_line();

    // A test may leave these out.
    Block& host = kernel_.schedule.host;
    auto& parameters = kernel_.signature.parameters;
    for (unsigned i = 0; i < kernel_.body.argument_count(); ++i) {
      if (i >= host.argument_count()) host.add_argument(kernel_.body.argument(i)->type, kernel_.body.argument(i)->name);
      if (i >= parameters.size()) parameters.push_back({.source_index = static_cast<int>(i)});
    }
  }

 private:
  bool read_declaration() {
    Schedule& schedule = kernel_.schedule;
    if (in_.take_word("signature")) {
      read_fields(kernel_.signature);
    } else if (in_.take_word("schedule")) {
      read_fields(schedule);
    } else if (in_.take_word("host")) {
      read_region(schedule.host);
    } else if (in_.take_word("queue")) {
      declare(schedule.queues.emplace_back());
    } else if (in_.take_word("buffer")) {
      declare(schedule.buffers.emplace_back(Buffer{.location = in_.location()}));
    } else if (in_.take_word("tensor_map")) {
      declare(schedule.maps.emplace_back());
    } else {
      return false;
    }
    return true;
  }

  template <class T>
  void declare(T& object) {
    in_.expect("@");
    const llvm::StringRef label = in_.word();
    object.name = name_in(label);
    define(label, object);
    read_fields(object);
  }

  template <class T>
  void define(llvm::StringRef label, T& object) {
    if (!std::get<llvm::StringMap<T*>>(labels_).try_emplace(label, &object).second)
      in_.refuse(cat("'", label, "' is defined twice"));
  }

  template <class T>
  void read(T*& reference) {
    reference = nullptr;
    if (std::is_same_v<T, Value> && in_.take_word("null")) return;
    in_.expect(std::is_same_v<T, Value> ? "%" : "@");
    const llvm::StringRef label = in_.word();
    reference = std::get<llvm::StringMap<T*>>(labels_).lookup(label);
    if (!reference) in_.refuse(cat("'", label, "' is not defined"));
  }

  void read(const Target*& target) {
    target = find_target(in_.word());
    if (!target) in_.refuse("unknown architecture");
  }

  void read(const MmaAtom*& atom) {
    atom = find_mma_atom(in_.word());
    if (!atom) in_.refuse("unknown instruction");
  }

  void read(Element& element) {
    element.is_const = in_.take_word("const");
    const llvm::StringRef name = in_.word();
    element.scalar = Scalar::Void;
    while (to_string(Element(element.scalar)) != name) {
      if (element.scalar == Scalar::Token) in_.refuse(cat("unknown type '", name, "'"));
      element.scalar = static_cast<Scalar>(static_cast<int>(element.scalar) + 1);
    }
    while (in_.take("*")) ++element.indirections;
  }

  void read(Type& type) {
    read(type.element);
    if (in_.take("[")) read_list("x", "]", [&] { type.shape.push_back(in_.integer()); });
    if (type.is_scalar() || !in_.starts_with("\"")) return;
    const std::string names = in_.quoted();
    llvm::StringRef rest = names;
    for (int axis = 0; axis < type.rank(); ++axis, rest = rest.split(", ").second)
      type.name_length(axis, rest.split(", ").first);
  }

  void read(Layout& layout) {
    in_.expect("{");
    llvm::SmallVector<Layout::Digits> axes(1);
    while (!in_.take("}")) {
      if (in_.take(",")) {
        axes.emplace_back();
        continue;
      }
      const Owner owner = in_.take("r")   ? Owner::Register
                          : in_.take("l") ? Owner::Lane
                          : in_.take("h") ? Owner::Half
                                          : Owner::Warp;
      if (owner == Owner::Warp) in_.expect("w");
      const int64_t extent = in_.integer();
      axes.back().push_back({owner, extent, in_.take("/") ? in_.integer() : 1});
    }
    layout = Layout(axes);
  }

  void read(std::string& text) { text = in_.quoted(); }

  void read(bool& truth) {
    truth = in_.take_word("true");
    if (!truth && !in_.take_word("false")) in_.refuse("expected true or false");
  }

  void read(std::map<std::string, Hint>& hints) {
    in_.expect("[");
    read_list(",", "]", [&] {
      Hint& hint = hints[in_.word().str()];
      in_.expect("=");
      read(hint);
    });
  }

  template <class T, size_t Count>
  void read(std::array<T, Count>& items) {
    for (T& item : items) {
      in_.expect(&item == items.data() ? "[" : ",");
      read(item);
    }
    in_.expect("]");
  }

  template <class T>
  void read(T& item) {
    if constexpr (HasFields<T>) {
      in_.expect("{");
      if constexpr (requires { item.location; }) item.location = in_.location();
      read_fields(item);
      in_.expect("}");
    } else if constexpr (std::is_enum_v<T>) {
      const llvm::StringRef name = in_.word();
      const auto found = enumerator_named<T>(name);
      if (!found) in_.refuse(cat("'", name, "' is none of ", join(names_of(item), ", ")));
      item = *found;
    } else if constexpr (kIsInstanceOf<T, std::optional>) {
      item = typename T::value_type{};
      read(*item);
    } else if constexpr (std::is_integral_v<T>) {
      item = static_cast<T>(in_.integer());
    } else {
      in_.expect("[");
      read_list(",", "]", [&] { read(item.emplace_back()); });
    }
  }

  void read_list(llvm::StringRef separator, llvm::StringRef end, llvm::function_ref<void()> read_item) {
    for (bool is_first = true; !in_.take(end); is_first = false) {
      if (!is_first) in_.expect(separator);
      read_item();
    }
  }

  /// Up to the first word that names none of them.
  template <class T>
  void read_fields(T& item) {
    for (bool goes_on = true; std::exchange(goes_on, false);) {
      zip_fields(item, item, [&]<class F>(llvm::StringRef name, F& field, const F& /*same*/) {
        if constexpr (!kStandsApart<F>) {
          if (!in_.take_word(name)) return;
          goes_on = true;
          if constexpr (std::is_same_v<F, bool>) field = true;
          if (std::is_same_v<F, bool> && !in_.starts_with("=")) return;
          in_.expect("=");
          read(field);
        }
      });
    }
  }

  void read_value(llvm::function_ref<Value*(const Type&)> create) {
    in_.expect("%");
    const llvm::StringRef label = in_.word();
    in_.expect(":");
    Type type;
    read(type);
    Value& value = *create(type);
    value.name = name_in(label);
    define(label, value);
    if (in_.starts_with("{")) {
      read(value.layout);
      value.storage = Storage::Registers;
    }
    if (enumerator_named<Storage>(in_.peek_word())) read(value.storage);
    read_fields(value.promise);
  }

  void read_arguments(Block& block) {
    in_.expect("(");
    read_list(",", ")", [&] { read_value([&](const Type& type) { return block.add_argument(type); }); });
  }

  void read_region(Block& region) {
    if (in_.starts_with("(")) read_arguments(region);
    in_.expect("{");
    in_.end_line();
    read_ops(region);
  }

  void read_ops(Block& block) {
    for (; !in_.take("}"); in_.end_line()) read_op(*block.insert(new_op(OpKind::Yield), nullptr));
    const bool ends_in_yield = !block.empty() && block.yield()->is(OpKind::Yield);
    if (!ends_in_yield && &block != &kernel_.schedule.host) block.insert(new_op(OpKind::Yield), nullptr);
  }

  std::unique_ptr<Op> new_op(OpKind kind) const { return std::make_unique<Op>(kind, Attributes{}, in_.location()); }

  void read_op(Op& op) {
    if (in_.take("[")) {
      read_fields(op.placement.emplace());
      in_.expect("]");
    }
    if (in_.starts_with("%"))
      read_list(",", "=", [&] { read_value([&](const Type& type) { return op.add_result(type); }); });
    const llvm::StringRef name = in_.word();
    const auto math = math_named(name);
    const auto kind = math ? OpKind::Elementwise : enumerator_named<OpKind>(name);
    if (!kind) in_.refuse(cat("unknown operation '", name, "'"));
    op.kind = *kind;
    op.attributes = math ? Arithmetic{*math} : default_attributes(*kind);
    std::visit([&](auto& held) { read_attributes(op, held); }, op.attributes);
    is_access(op) ? read_access(op) : read_operands(op);
    while (!in_.at_end_of_line()) read_region(op.add_region());
  }

  template <class T>
  void read_attributes(const Op& op, T& held) {
    if constexpr (std::is_same_v<T, Constant>) {
      if (op.result_count() != 1) in_.refuse("a constant has one result");
      held = op.result()->element().is_floating() ? Constant{.real = in_.real()} : Constant{in_.integer()};
    } else if constexpr (std::is_enum_v<T>) {
      read(held);
    } else if constexpr (HasFields<T>) {
      read_fields(held);
    }
  }

  void read_operands(Op& op) {
    if (!in_.starts_with("%") && in_.peek_word() != "null") return;
    for (bool is_first = true; is_first || in_.take(","); is_first = false) {
      Value* operand = nullptr;
      read(operand);
      op.add_operand(operand);
    }
  }

  void read_access(Op& op) {
    Access access;
    read_fields(access);
    while (in_.take("(")) {
      read_fields(access.dimensions.emplace_back());
      in_.expect(")");
    }
    set_access(op, access);
  }

  Scanner& in_;
  Kernel& kernel_;
  std::tuple<llvm::StringMap<Value*>, llvm::StringMap<Buffer*>, llvm::StringMap<Queue*>, llvm::StringMap<TensorMap*>>
      labels_;
};

}  // namespace

std::vector<std::unique_ptr<Kernel>> parse_kernels(llvm::StringRef text, const std::string& file) {
  Scanner in(text, file);
  std::vector<std::unique_ptr<Kernel>> kernels;
  while (!in.at_end()) KernelParser(in, *kernels.emplace_back(std::make_unique<Kernel>())).parse();
  return kernels;
}

}  // namespace tile2cu::ir
