#include "ir/printer.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Support/Format.h>

#include "ir/access.h"
#include "ir/text.h"

namespace tile2cu::ir {
namespace {

std::string describe(const Promise& promise) {
  return cat(promise.divisor > 1 ? cat(" divisor=", promise.divisor) : "",
             promise.lowest ? cat(" lowest=", *promise.lowest) : "",
             promise.highest ? cat(" highest=", *promise.highest) : "");
}

/// The attributes of one operation, each with a space in front.
struct AttributePrinter {
  const Op& op;

  std::string operator()(std::monostate /*none*/) const { return {}; }
  std::string operator()(const Constant& constant) const {
    return op.result()->element().is_floating() ? cat(" ", llvm::format("%g", constant.real))
                                                : cat(" ", constant.integer);
  }
  std::string operator()(const Axis& axis) const { return cat(" axis=", axis.axis); }
  std::string operator()(const AxisOrder& order) const { return cat(" order=", join(order.order, ",")); }
  std::string operator()(const Steps& steps) const { return cat(" steps=", join(steps.steps, ",")); }
  std::string operator()(const Symbol& symbol) const { return cat(" ", symbol.spelling); }
  std::string operator()(const Text& text) const { return cat(" ", in_quotes(text.text)); }
  std::string operator()(const Promise& promise) const { return describe(promise); }
  std::string operator()(const Arithmetic& arithmetic) const {
    return cat(arithmetic.rounding != Rounding::Nearest ? cat(" rounding=", name_of(arithmetic.rounding)) : "",
               arithmetic.flush_subnormals ? " flush" : "");
  }
  std::string operator()(const Combination& combination) const {
    return cat(" axis=", combination.axis, combination.commutative ? " commutative" : "");
  }
  std::string operator()(const Ordering& ordering) const {
    return cat(" axis=", ordering.axis, ordering.descending ? " descending" : "");
  }
  std::string operator()(const ArrayAttributes& array) const { return cat(" ", to_string(array.type)); }
  std::string operator()(const Routine& routine) const {
    return cat(" ", routine.callee, routine.threads ? cat(" threads=", routine.threads) : "",
               routine.accesses_memory ? "" : " pure");
  }
  std::string operator()(const ChannelAttributes& channel) const {
    return cat(" depth=", channel.depth, " readers=", channel.readers);
  }
  std::string operator()(const LoopHints& hints) const {
    return cat(hints.stages ? cat(" stages=", *hints.stages) : "", hints.unroll ? cat(" unroll=", *hints.unroll) : "",
               hints.walks_grid ? " walks_grid" : "", hints.walks_parts ? " walks_parts" : "",
               hints.wraps_in ? " may_wrap" : "", hints.may_descend ? " may_descend" : "");
  }
  std::string operator()(const CheckAttributes& check) const { return cat(" ", check.function); }
  std::string operator()(const AccessAttributes& access) const {
    const Transfer& transfer = access.transfer;
    return cat(op.is(OpKind::Atomic)
                   ? cat(" ", name_of(access.atomic), " ", name_of(access.order), " ", name_of(access.scope))
                   : "",
               " [", join(access.shape, "x"), "]", access.allow_tma ? "" : " no_tma",
               transfer.vector > 1 ? cat(" vector=", transfer.vector) : "",
               transfer.unaligned_vector ? cat(" unaligned=", transfer.unaligned_vector) : "",
               transfer.map ? cat(" map=", transfer.map->name) : "");
  }
  std::string operator()(const SharedTransfer& transfer) const {
    return transfer.matrices ? " matrices" : cat(" vector=", transfer.vector);
  }
  std::string operator()(const Product& product) const {
    if (product.unit == MmaUnit::Scalar) return product.may_fuse ? "" : " unfused";
    return cat(product.unit == MmaUnit::Warp ? " mma.sync" : " wgmma", " warps=", product.row_warps, "x",
               product.column_warps, product.partial_columns ? cat(" partial_columns=", product.partial_columns) : "");
  }
  std::string operator()(const BufferRef& reference) const { return cat(" @", reference.buffer->name); }
  std::string operator()(const RingRef& reference) const { return cat(" @", reference.ring->name, "ring"); }
  std::string operator()(const Pending& pending) const { return cat(" pending=", pending.groups); }
  std::string operator()(TurnStep step) const {
    return std::array{" start", " take", " pass", " end"}.at(static_cast<size_t>(step));
  }
  std::string operator()(const RoleAttributes& role) const { return cat(" ", role.name, " warps=", role.warps); }
};

class Printer {
 public:
  std::string print(const Kernel& kernel) {
    out_ << "kernel " << kernel.signature.display_name << "(" << declarations(kernel.body.arguments()) << ") {\n";
    print(kernel.schedule);
    print(kernel.body, 1);
    out_ << "}\n";
    return text_;
  }

 private:
  void print(const Schedule& schedule) {
    if (schedule.warps) out_ << "  warps " << schedule.warps << "\n";
    for (const Buffer& buffer : schedule.buffers) {
      out_ << "  buffer @" << buffer.name << ": " << to_string(buffer.type) << " order=" << join(buffer.order, ",")
           << " padding=" << buffer.padding << " swizzle=" << buffer.swizzle << " stages=" << buffer.stages << "\n";
    }
  }

  void print(const Block& block, int depth) {
    for (const Op* op : block.ops()) {
      if (op->is(OpKind::Yield) && op->operands().empty()) continue;
      out_.indent(2 * depth);
      if (op->result_count()) out_ << declarations(op->results()) << " = ";
      out_ << (op->is(OpKind::Elementwise) ? name_of(op->as<Arithmetic>().math) : name_of(op->kind))
           << std::visit(AttributePrinter{*op}, op->attributes) << operands(*op);
      for (const auto& region : op->regions()) {
        out_ << (region->argument_count() ? cat(" (", declarations(region->arguments()), ")") : "") << " {\n";
        print(*region, depth + 1);
        out_.indent(2 * depth) << "}";
      }
      out_ << "\n";
    }
  }

  std::string operands(const Op& op) {
    if (!is_access(op)) return join(op.operands(), ",", [&](const Value* value) { return cat(" ", name(value)); });
    const auto field = [&](const char* key, const Value* value) {
      return value ? cat(" ", key, "=", name(value)) : "";
    };
    const Access access = access_of(op);
    return cat(field("base", access.base), field("offsets", access.offsets), field("mask", access.mask),
               field("data", access.data), field("expected", access.expected), field("shared", access.shared),
               join(access.dimensions, "", [&](const Dimension& dimension) {
                 return cat(" (axis=", dimension.axis, field("origin", dimension.origin),
                            field("stride", dimension.stride), field("extent", dimension.extent),
                            field("first", dimension.first), field("end", dimension.end), ")");
               }));
  }

  std::string declarations(llvm::ArrayRef<Value*> values) {
    return join(values, ", ", [&](const Value* value) {
      const std::string place = value->storage == Storage::Registers ? cat(" ", to_string(value->layout))
                                : value->storage == Storage::Shared  ? " shared"
                                                                     : "";
      return cat(name(value), ": ", to_string(value->type), place);
    });
  }

  std::string name(const Value* value) {
    if (!value) return "null";
    std::string& known = names_[value];
    if (known.empty()) {
      const int count = counts_[value->name]++;
      known = value->name.empty() ? cat("%", count) : cat("%", value->name, count ? cat(".", count) : "");
    }
    return known;
  }

  std::string text_;
  llvm::raw_string_ostream out_{text_};
  llvm::DenseMap<const Value*, std::string> names_;
  llvm::StringMap<int> counts_;
};

}  // namespace

std::string to_string(const Kernel& kernel) { return Printer().print(kernel); }

}  // namespace tile2cu::ir
