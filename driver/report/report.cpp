#include "driver/report/report.h"

#include <llvm/ADT/STLExtras.h>

#include <array>

#include "driver/report/data.h"
#include "driver/report/resources.h"
#include "ir/access.h"
#include "ir/analysis/effects.h"
#include "ir/pairs.h"

namespace tile2cu::report {
namespace {

/// Goes up when a field is removed or changes its meaning.
constexpr int kVersion = 1;

const char* method_of(const Op& access) {
  if (access.as<AccessAttributes>().transfer.map) return "TMA";
  return access.is(OpKind::CopyAsync) ? "cp.async" : "threads";
}

json::Array accesses_of(const Kernel& kernel) {
  json::Array accesses;
  walk(kernel.body, [&](Op& op) {
    if (!is_access(op) || op.as<AccessAttributes>().shape.empty()) return;
    const auto& attributes = op.as<AccessAttributes>();
    if (attributes.transfer.is_fallback) return;
    const Access access = access_of(op);
    const Buffer* buffer = access.shared ? &buffer_of(access.shared) : nullptr;
    const bool reads_words = attributes.transfer.is_cut && !attributes.transfer.is_rounded && !writes_global(op);
    const int64_t bytes =
        reads_words ? std::max(access.element().bytes(), 4) : attributes.transfer.vector * access.element().bytes();
    add_once(accesses, json::Object{{"array", text_of(array_name(op))},
                                    {"location", place_of(op.location)},
                                    {"kind", op.is(OpKind::Atomic) || attributes.atomic == AtomicKind::Add ? "atomic"
                                             : writes_global(op)                                           ? "store"
                                                                                                           : "load"},
                                    {"memory", shared_array_of(access.base) ? "shared" : "global"},
                                    {"type", to_string(Type{access.element(), attributes.shape})},
                                    {"method", method_of(op)},
                                    {"bytes", attributes.transfer.map ? nullptr : json::Value(bytes)},
                                    {"buffer", buffer ? json::Value(text_of(buffer->name)) : nullptr},
                                    {"stages", buffer && !buffer->is_resident ? buffer->stages : 1}});
  });
  return accesses;
}

json::Array products_of(const Kernel& kernel) {
  json::Array products;
  for (const Op* op : collect(kernel.body, OpKind::Mma)) {
    const auto& product = op->as<MmaAttributes>();
    const Shape &sum = op->result()->shape(), &right = op->operand(1)->shape();
    add_once(products, json::Object{{"location", place_of(op->location)},
                                    {"m", sum[sum.size() - 2]},
                                    {"n", sum.back()},
                                    {"k", right[right.size() - 2]},
                                    {"element", to_string(op->operand(1)->element())},
                                    {"instruction", product.atom->instruction},
                                    {"row_warps", product.row_warps},
                                    {"column_warps", product.column_warps},
                                    {"first_operand_in_registers", product.from_registers}});
  }
  return products;
}

json::Array digits_of(const Layout& layout) {
  constexpr auto kOwners = std::to_array({"register", "lane", "warp"});
  json::Array axes;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    json::Array digits;
    for (const Digit& digit : layout.digits(axis)) {
      digits.push_back(json::Object{
          {"owner", kOwners.at(static_cast<size_t>(digit.owner))}, {"extent", digit.extent}, {"stride", digit.stride}});
    }
    axes.push_back(std::move(digits));
  }
  return axes;
}

/// Each name once for each layout; tiles without a name, only if no other has their shape and layout.
json::Array tiles_of(const Kernel& kernel) {
  std::vector<const Value*> tiles;
  for (const bool is_named : {true, false}) {
    walk(kernel.body, [&](Op& op) {
      for (const Value* tile : op.results()) {
        const auto covers = [&](const Value* other) {
          return other->shape() == tile->shape() && other->layout == tile->layout &&
                 (!is_named || other->name == tile->name);
        };
        if (tile->storage == Storage::Registers && tile->name.empty() != is_named && llvm::none_of(tiles, covers))
          tiles.push_back(tile);
      }
    });
  }
  json::Array described;
  for (const Value* tile : tiles) {
    const Layout layout = unpaired(tile->layout);
    described.push_back(json::Object{{"name", text_of(tile->name)},
                                     {"location", place_of(tile->op()->location)},
                                     {"type", to_string(tile->type)},
                                     {"shape", json::Array(tile->shape())},
                                     {"layout", to_string(layout)},
                                     {"digits", digits_of(layout)},
                                     {"elements_per_thread", layout.registers()},
                                     {"paired", is_paired(tile)}});
  }
  return described;
}

void add_advice(const Kernel& kernel, json::Object& variant) {
  json::Array missed, warnings;
  for (const auto& [location, path, reason, remedy] : kernel.schedule.remarks) {
    missed.push_back(json::Object{
        {"location", place_of(location)}, {"path", path}, {"reason", text_of(reason)}, {"remedy", text_of(remedy)}});
  }
  for (const auto& [location, message] : kernel.schedule.warnings)
    warnings.push_back(json::Object{{"location", place_of(location)}, {"message", text_of(message)}});
  variant["missed_paths"] = std::move(missed);
  variant["warnings"] = std::move(warnings);
}

json::Object variant_of(const Kernel& kernel, const Subject& subject) {
  const Schedule& schedule = kernel.schedule;
  const codegen::Description& description = subject.descriptions.at(&kernel);
  json::Array checks;
  for (const std::string& check : description.checks) checks.push_back(text_of(check));
  json::Object variant{{"name", description.variant},
                       {"arch", kernel.target().name},
                       {"function", text_of(description.space + "::" + description.function)},
                       {"summary", text_of(description.summary)},
                       {"checks", std::move(checks)},
                       {"aligned_if", text_of(description.all_aligned)},
                       {"threads", schedule.threads()},
                       {"cluster", schedule.cluster},
                       {"persistent", schedule.persistent},
                       {"shared_bytes", schedule.shared_bytes},
                       {"shared_limit", kernel.shared_capacity()},
                       {"compact", kernel.signature.is_compact},
                       {"uses_workspace", schedule.space() == MemorySpace::Global},
                       {"accesses", accesses_of(kernel)},
                       {"products", products_of(kernel)},
                       {"tiles", tiles_of(kernel)},
                       {"resources", resources_of(kernel, description.space, description.function, subject.ptxas_log)}};
  const auto ranking = subject.rankings.find(&kernel);
  variant["prediction"] = prediction_of(kernel, ranking == subject.rankings.end() ? nullptr : &ranking->second);
  describe_roles(kernel, variant);
  describe_shared_memory(kernel, variant);
  add_advice(kernel, variant);
  return variant;
}

}  // namespace

json::Object describe(const Subject& subject) {
  json::Array kernels;
  for (const codegen::Instance& instance : subject.instances) {
    const Signature& signature = instance.variants.front()->signature;
    json::Array variants;
    for (const auto& variant : instance.variants) variants.push_back(variant_of(*variant, subject));
    kernels.push_back(json::Object{{"name", text_of(signature.display_name)},
                                   {"location", place_of(signature.location)},
                                   {"variants", std::move(variants)}});
  }
  return json::Object{{"format", "tile2cu-explain"},
                      {"version", kVersion},
                      {"source", text_of(subject.source)},
                      {"kernels", std::move(kernels)}};
}

}  // namespace tile2cu::report
