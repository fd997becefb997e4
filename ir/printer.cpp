#include "ir/printer.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/StringMap.h>

#include <charconv>

#include "ir/access.h"
#include "ir/base/text.h"
#include "ir/fields.h"

namespace tile2cu::ir {
namespace {

/// The shortest text that reads back as the same number.
std::string exact_text(double number) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

/// Unique labels: the name, with a number for all but its first holder.
class Labels {
 public:
  const std::string& of(const void* object, const std::string& name) {
    std::string& known = labels_[object];
    if (known.empty()) {
      const int count = counts_[name]++;
      known = name.empty() ? cat(count) : cat(name, count ? cat(".", count) : "");
    }
    return known;
  }

 private:
  llvm::DenseMap<const void*, std::string> labels_;
  llvm::StringMap<int> counts_;
};

class Printer {
 public:
  std::string print(const Kernel& kernel) {
    const Schedule& schedule = kernel.schedule;
    out_ << "kernel " << kernel.signature.name << "(" << declarations(kernel.body.arguments()) << ") {\n";
    print_lines("signature", kernel.signature);
    if (!schedule.host.empty() || !schedule.maps.empty() || !schedule.assumptions.empty()) {
      out_ << "  host";
      print_region(schedule.host, 1);
      out_ << "\n";
    }
    for (const Queue& queue : schedule.queues) out_ << "  queue " << text(&queue) << fields(queue, {"name"}) << "\n";
    for (const Buffer& buffer : schedule.buffers)
      out_ << "  buffer " << text(&buffer) << fields(buffer, {"name"}) << "\n";
    for (const TensorMap& map : schedule.maps) out_ << "  tensor_map " << text(&map) << fields(map, {"name"}) << "\n";
    print_lines("schedule", schedule);
    print(kernel.body, 1);
    out_ << "}\n";
    return text_;
  }

 private:
  template <class T>
  std::string text(const T& item) {
    if constexpr (HasFields<T>) {
      return cat("{", llvm::StringRef(fields(item)).ltrim(), "}");
    } else if constexpr (std::is_enum_v<T>) {
      return names_of(item)[static_cast<size_t>(item)];
    } else if constexpr (std::is_same_v<T, std::string>) {
      return in_quotes(item);
    } else if constexpr (std::is_same_v<T, Type>) {
      const std::string names = join(llvm::seq(item.rank()), ", ", [&](int axis) { return item.length_name(axis); });
      return to_string(item) + (llvm::StringRef(names).trim(", ").empty() ? "" : " " + in_quotes(names));
    } else if constexpr (llvm::is_one_of<T, const Target*, const MmaAtom*>::value) {
      return item->name.str();
    } else if constexpr (std::is_convertible_v<T, const Value*>) {
      return item ? "%" + values_.of(item, item->name) : "null";
    } else if constexpr (std::is_pointer_v<T>) {
      return "@" + objects_.of(item, item->name);
    } else if constexpr (kIsInstanceOf<T, std::optional>) {
      return text(item.value());
    } else if constexpr (kIsInstanceOf<T, std::pair>) {
      return cat(item.first, "=", text(item.second));
    } else if constexpr (std::ranges::range<T>) {
      return cat("[", join(item, ", ", [&](const auto& element) { return text(element); }), "]");
    } else if constexpr (std::is_same_v<T, bool>) {
      return item ? "true" : "false";
    } else if constexpr (std::is_integral_v<T>) {
      return cat(item);
    } else {
      return to_string(item);
    }
  }

  /// Those that differ from their defaults, each with a space in front.
  template <class T>
  std::vector<std::string> each_field(const T& item, llvm::ArrayRef<llvm::StringRef> left_out = {}) {
    static const T kDefault{};
    std::vector<std::string> found;
    zip_fields(item, kDefault, [&]<class F>(llvm::StringRef name, const F& field, const F& usual) {
      if constexpr (!kStandsApart<F>) {
        if (llvm::is_contained(left_out, name) || is_same_value(field, usual)) return;
        const std::string value = text(field);
        found.push_back(cat(" ", name, value == "true" ? "" : "=" + value));
      }
    });
    return found;
  }

  template <class T>
  std::string fields(const T& item, llvm::ArrayRef<llvm::StringRef> left_out = {}) {
    return join(each_field(item, left_out), "");
  }

  /// A list gets a line of its own.
  template <class T>
  void print_lines(llvm::StringRef keyword, const T& item) {
    std::string line;
    std::vector<std::string> lines;
    for (const std::string& field : each_field(item, {"name"}))
      field.ends_with("]") ? lines.push_back(field) : void(line += field);
    if (!line.empty()) lines.insert(lines.begin(), line);
    for (const std::string& rest : lines) out_ << "  " << keyword << rest << "\n";
  }

  std::string attributes(const Op& op) {
    return std::visit(
        [&]<class T>(const T& held) -> std::string {
          if constexpr (std::is_same_v<T, Constant>) {
            return cat(" ", op.result()->element().is_floating() ? exact_text(held.real) : cat(held.integer));
          } else if constexpr (std::is_enum_v<T>) {
            return cat(" ", text(held));
          } else if constexpr (llvm::is_one_of<T, Summation, Sliding>::value) {
            return fields(held, {});
          } else if constexpr (HasFields<T>) {
            // These show in the operation's name and in its operands.
            return fields(held, {"axes", "borders", "math"});
          } else {
            return {};
          }
        },
        op.attributes);
  }

  void print_region(const Block& region, int depth) {
    out_ << (region.argument_count() ? cat(" (", declarations(region.arguments()), ")") : "") << " {\n";
    print(region, depth + 1);
    out_.indent(2 * depth) << "}";
  }

  void print(const Block& block, int depth) {
    for (const Op* op : block.ops()) {
      if (op->is(OpKind::Yield) && op->operands().empty()) continue;
      out_.indent(2 * depth);
      if (op->placement) out_ << "[" << llvm::StringRef(fields(*op->placement)).ltrim() << "] ";
      if (op->result_count()) out_ << declarations(op->results()) << " = ";
      out_ << (op->is(OpKind::Elementwise) ? name_of(op->as<Arithmetic>().math) : name_of(op->kind));
      out_ << attributes(*op);
      out_ << operands(*op);
      for (const auto& region : op->regions()) print_region(*region, depth);
      out_ << "\n";
    }
  }

  std::string operands(const Op& op) {
    if (!is_access(op)) return join(op.operands(), ",", [&](const Value* value) { return cat(" ", text(value)); });
    const Access access = access_of(op);
    std::string all = fields(access, {"dimensions"});
    for (const Dimension& dimension : access.dimensions)
      all += cat(" (", llvm::StringRef(fields(dimension)).ltrim(), ")");
    return all;
  }

  std::string declarations(llvm::ArrayRef<Value*> values) {
    return join(values, ", ", [&](const Value* value) {
      const bool has_layout = value->layout != Layout();
      const bool is_plain = value->storage == (has_layout ? Storage::Registers : Storage::Undecided);
      return cat(text(value), ": ", text(value->type), has_layout ? " " + to_string(value->layout) : "",
                 is_plain ? "" : " " + text(value->storage), fields(value->promise));
    });
  }

  std::string text_;
  llvm::raw_string_ostream out_{text_};
  Labels values_, objects_;
};

}  // namespace

std::string to_string(const Kernel& kernel) { return Printer().print(kernel); }

}  // namespace tile2cu::ir
