#include <llvm/Support/JSON.h>

#include "frontend/exports/text.h"
#include "ir/base/text.h"

namespace tile2cu::frontend::exports {
namespace {

using llvm::json::Array;
using llvm::json::Object;
using llvm::json::Value;

/// As `kFormatVersion` in tile2cu/launch/library_format.h.
constexpr int kVersion = 1;

Object describe(const Type& type);

template <class Range>
Array describe_named(const Range& items) {
  Array described;
  for (const auto& item : items) described.push_back(Object{{"name", item.name}, {"type", describe(item.type)}});
  return described;
}

Object describe(const Type& type) {
  switch (type.kind) {
    case Type::Kind::scalar:
      return Object{{"kind", "scalar"}, {"number", type.narrow_name.empty() ? type.number : "float32"}};
    case Type::Kind::pointer:
      return Object{{"kind", "pointer"},
                    {"number", type.number.empty() ? Value(nullptr) : Value(type.number)},
                    {"const", type.points_to_const}};
    case Type::Kind::array:
      return Object{{"kind", "array"}, {"length", type.length}, {"element", describe(type.members.front().type)}};
    case Type::Kind::record:
      break;
  }
  Object record{{"kind", type.span ? "span" : "struct"}, {"members", describe_named(type.members)}};
  if (type.span) {
    record["layout"] = type.span->layout;
    record["extents"] = Array(type.span->extents);
    record["strides"] = Array(type.span->strides);
    record["padding"] = type.span->padding;
  }
  return record;
}

std::string describe(const Function& function) {
  const auto given = llvm::make_filter_range(function.parameters, std::mem_fn(&Parameter::is_given_by_caller));
  return cat(Value(
      Object{{"name", function.name}, {"takes_grid", function.takes_grid()}, {"parameters", describe_named(given)}}));
}

}  // namespace

std::string write_description(llvm::ArrayRef<Function> functions, const ProgramOptions& options) {
  const Machine machine = options.rewriting.machine;
  const char* on = machine == Machine::gpu ? "gpu" : machine == Machine::emulator ? "emulator" : "reference";
  const std::string targets = join(options.targets, ",", [](const ir::Target* one) { return in_quotes(one->name); });
  return cat("{\"version\":", kVersion, ",\"on\":", in_quotes(on), ",\"architectures\":[", targets, "],\"kernels\":[\n",
             join(functions, ",\n", [](const Function& function) { return describe(function); }), "]}");
}

}  // namespace tile2cu::frontend::exports
