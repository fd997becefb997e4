#include "codegen/instance.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/Path.h>

#include "codegen/format.h"
#include "codegen/images.h"
#include "codegen/launcher.h"
#include "ir/base/activity.h"

namespace tile2cu::codegen {
namespace {

std::vector<VariantNames> name_variants(const Instance& instance, bool has_several_targets, Writer& out) {
  std::vector<VariantNames> names;
  for (const auto& variant : instance.variants) {
    const auto same_target = [&](const auto& other) { return &other->target() == &variant->target(); };
    const auto is_whole = [&](const auto& other) { return same_target(other) && other->schedule.parts == 1; };
    const int parts = variant->schedule.parts;
    const bool is_alone = parts == 1 && llvm::count_if(instance.variants, is_whole) == 1,
               is_first = variant == *llvm::find_if(instance.variants, same_target),
               is_compact = variant->signature.is_compact;
    const llvm::StringRef word = parts > 1                             ? (parts == 2 ? "Halves" : "Quarters")
                                 : !variant->schedule.is_conditional() ? "General"
                                 : is_first || is_compact              ? "Fast"
                                                                       : "Unaligned";
    const std::string kind = word.lower(), target = has_several_targets ? cat("_", variant->target().name) : "";
    const std::string function = is_alone ? "kernel" : cat(is_compact ? "compact_" : "", kind),
                      shared = is_alone ? "" : cat(is_compact ? "Compact" : "", word);
    names.push_back({out.name(cat(instance.variants.front()->signature.name, "_", function, target)),
                     out.name(cat(shared, "Shared", target))});
    names.back().description = {is_alone ? "only" : kind, instance.identifier + "_kernels", names.back().function};
  }
  return names;
}

InstanceText write_parts(const Instance& instance, const PrintOptions& options, int attempt = 0) {
  constexpr llvm::StringLiteral kCut = "#cut\n";
  const Targets targets = targets_of(instance);
  const bool has_several_targets = targets.size() > 1;
  Writer out(options);
  Constants constants;
  for (const auto& variant : instance.variants) constants.declare(*variant, out);
  std::vector<VariantNames> names = name_variants(instance, has_several_targets, out);
  for (auto&& [variant, own] : llvm::zip(instance.variants, names)) {
    out.line(kCut.drop_back());
    // What belongs to no statement belongs to the kernel's head.
    out.start_statement(instance.variants.front()->signature.location);
    write_kernel(out, *variant, own, constants, has_several_targets ? compiled_if(variant->target(), targets) : "");
  }
  out.line(kCut.drop_back());
  write_launcher(out, instance, names, constants, instance.identifier + "_kernels");
  for (const auto [variant, own] : llvm::zip(instance.variants, names)) {
    if (options.descriptions) (*options.descriptions)[variant.get()] = own.description;
  }
  const std::string code = out.finish();
  std::set<std::string> hiding = hiding_names(code, out.names());
  if (hiding.empty()) {
    const std::string qualified = qualify_calls(code, options.functions);
    llvm::SmallVector<llvm::StringRef> parts;
    llvm::StringRef(qualified).split(parts, kCut);
    InstanceText text{.constants = parts.front().str(), .launcher = parts.back().str()};
    for (const auto [own, part] : llvm::zip(names, llvm::drop_begin(parts)))
      text.variants.push_back({own.function, own.shared_struct, part.str()});
    return text;
  }
  // A variable that is itself called would be found again under every name.
  constexpr int kMostAttempts = 16;
  if (attempt == kMostAttempts)
    throw ir::InternalError(cat("'", *hiding.begin(), "' is both a variable and a function"));
  PrintOptions avoiding = options;
  avoiding.macros.merge(hiding);
  return write_parts(instance, avoiding, attempt + 1);
}

std::string print_instance(const Instance& instance, const PrintOptions& options) {
  const InstanceText text = print_parts(instance, options);
  const ir::Signature& signature = instance.variants.front()->signature;
  const std::string space = instance.identifier + "_kernels";
  const std::string origin = signature.location
                                 ? cat(", from ", comment_text(llvm::sys::path::filename(signature.location->file)),
                                       ":", signature.location->line)
                                 : "";
  // The rest of a wrapped line would count as the source's next line.
  return formatted(
      cat("// ", comment_text(signature.display_name), origin, "\nnamespace {\nnamespace ", space, " {\n\n",
          text.constants, join(text.variants, "", [](const auto& variant) { return "\n" + variant.text; }),
          "\n}  // namespace ", space, "\n}  // namespace\n\n", text.launcher),
      /*wraps=*/!options.line_directives);
}

/// Those that generated code means when it names them.
bool is_standard_macro(llvm::StringRef name) {
  return name == "NAN" || name == "INFINITY" || name == "assert" || name.starts_with("TILE2CU_") ||
         (name.contains("INT") && (name.ends_with("_MIN") || name.ends_with("_MAX")));
}

/// The user's own CUDA that the kernels call, and their tables and static variables, each piece once.
std::string routines_of(llvm::ArrayRef<Instance> instances) {
  std::string text;
  llvm::StringSet<> written;
  for (const Instance& instance : instances) {
    for (const auto& variant : instance.variants) {
      ir::walk(variant->body, [&](ir::Op& op) {
        const auto* routine = std::get_if<ir::Routine>(&op.attributes);
        const auto* symbol = std::get_if<ir::Symbol>(&op.attributes);
        const llvm::StringRef definition = routine  ? routine->definition
                                           : symbol ? symbol->definition
                                                    : llvm::StringRef();
        if (!definition.empty() && written.insert(definition).second) text += cat(definition.rtrim(), "\n\n");
      });
    }
  }
  return text;
}

}  // namespace

std::string includes_for(const llvm::StringSet<>& words) {
  std::string text;
  if (words.contains("bf16")) text += "#include <cuda_bf16.h>\n";
  if (words.contains("f16")) text += "#include <cuda_fp16.h>\n";
  if (words.contains("e2m1")) text += "#include <cuda_fp4.h>\n";
  if (words.contains("e4m3") || words.contains("e5m2") || words.contains("e8m0") || words.contains("ue5m3"))
    text += "#include <cuda_fp8.h>\n";
  if (words.contains("tf32")) text += "#include <cuda_tf32.h>\n";
  if (words.contains("sync_grid")) text += "#include <tile2cu/device/grid.h>\n";
  return text;
}

InstanceText print_parts(const Instance& instance, const PrintOptions& options) {
  const ir::Signature& signature = instance.variants.front()->signature;
  return ir::in_activity("codegen", signature.display_name, signature.location,
                         [&] { return write_parts(instance, options); });
}

std::string print_instances(llvm::ArrayRef<Instance> instances, const PrintOptions& options) {
  if (instances.empty()) return {};
  const std::string code =
      join(instances, "\n", [&](const Instance& instance) { return print_instance(instance, options); });
  llvm::StringSet<> words;
  collect_words(code, words);
  words.insert("runtime");
  std::string preamble = includes_for(words);
  for (const std::string& macro : options.macros) {
    if (words.contains(macro) && !is_standard_macro(macro)) preamble += cat("#undef ", macro, "\n");
  }
  return cat(routines_of(instances), preamble, preamble.empty() ? "" : "\n", "namespace tile2cu::runtime {\n\n", code,
             "\n}  // namespace tile2cu::runtime\n");
}

}  // namespace tile2cu::codegen
