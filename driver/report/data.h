// A report is JSON, from which the text and the web page are made. docs/debugging.md lists its fields.
#pragma once

#include <llvm/Support/JSON.h>

#include "ir/kernel.h"
#include "transforms/pipeline.h"

namespace tile2cu::report {

namespace json = llvm::json;
using namespace ir;  // NOLINT(google-build-using-namespace)

/// JSON takes only valid UTF-8, which source files and their names need not be.
inline std::string text_of(llvm::StringRef bytes) { return json::isUTF8(bytes) ? bytes.str() : json::fixUTF8(bytes); }

inline json::Value place_of(const Location& location) {
  if (!location) return nullptr;
  return json::Object{{"file", text_of(location->file)}, {"line", location->line}, {"column", location->column}};
}

/// Unrolled loops and inlined helpers repeat themselves.
inline void add_once(json::Array& list, json::Value item) {
  if (!llvm::is_contained(list, item)) list.push_back(std::move(item));
}

/// Adds `buffers`, `conversions` and `shared_accesses`.
void describe_shared_memory(const Kernel& kernel, json::Object& variant);
/// Adds `roles` and `queues`.
void describe_roles(const Kernel& kernel, json::Object& variant);

/// What the cost model says. `ranking` is null for all variants but the first.
json::Object prediction_of(const Kernel& kernel, const transforms::Ranking* ranking);

}  // namespace tile2cu::report
