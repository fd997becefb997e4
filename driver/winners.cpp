#include "driver/winners.h"

#include <llvm/ADT/STLExtras.h>

#include "codegen/format.h"
#include "driver/failure.h"
#include "ir/base/text.h"
#include "ir/clone.h"

namespace tile2cu::driver {
namespace {

using frontend::KernelInstance;
using frontend::TunedFunction;

void check_winners(const TunedFunction& function, const KernelInstance& instance) {
  const ir::Location& location = instance.kernels.front()->signature.location;
  for (const frontend::Winner& winner : function.winners) {
    if (winner.macros.empty()) continue;
    throw ir::InputError(location,
                         cat("the tuning file's winners for this kernel differ in ", winner.macros.begin()->first,
                             ", on which its grid may depend; tune the host function that computes the grid"));
  }
  for (const std::string& size : function.size_names) {
    if (llvm::none_of(instance.name.parameters, [&](const auto& parameter) { return parameter.name == size; }))
      throw ir::InputError(location, cat("the tuning file chooses by '", size, "', which is no parameter"));
  }
}

/// Adds the instances to `added`, and gives the launcher that takes the place of the instance's own.
std::string split_by_winner(const TunedFunction& function, const KernelInstance& instance,
                            std::vector<KernelInstance>& added) {
  const frontend::InstanceName& name = instance.name;
  const std::string arguments = join(name.parameters, "", [](const auto& one) { return ", " + one.name; });
  std::map<std::string, std::string> tags;
  std::string cases;
  for (const auto [position, winner] : llvm::enumerate(function.winners)) {
    const auto [tag, is_new] = tags.try_emplace(winner.suffix, cat("Tuned<", position, ", ", name.tag, ">"));
    cases += cat("case ", position, ": return launch(", tag->second, "{}, tile2cu_configuration", arguments, ");\n");
    if (!is_new) continue;
    KernelInstance& copy = added.emplace_back(name);
    copy.name.tag = tag->second;
    copy.name.identifier += winner.suffix;
    for (const auto& kernel : instance.kernels)
      copy.kernels.emplace_back(ir::clone(*kernel))->signature.name += winner.suffix;
  }
  return cat("[[maybe_unused]] static void launch(", name.tag, ", const Launch& tile2cu_configuration",
             join(name.parameters, "",
                  [](const auto& one) { return cat(", std::type_identity_t<", one.type, "> ", one.name); }),
             ") {\nswitch (nearest_winner({",
             join(function.size_names, ", ", [](const std::string& size) { return cat("double(", size, ")"); }), "}, ",
             function.table(), ")) {\n", cases, "}\n}\n\n");
}

}  // namespace

std::string add_winners_of_kernels(const Options& options, frontend::Program& program) {
  std::string launchers;
  for (const TunedFunction& function : options.tuned) {
    if (!function.has_copies() || program.functions_with_winners.contains(function.name)) continue;
    std::vector<KernelInstance> added;
    std::erase_if(program.instances, [&](const KernelInstance& instance) {
      const ir::Signature& signature = instance.kernels.front()->signature;
      if (function.name != signature.name && function.name != signature.display_name) return false;
      check_winners(function, instance);
      launchers += split_by_winner(function, instance, added);
      return true;
    });
    if (added.empty()) {
      print_diagnostic("warning", nullptr,
                       cat("'", options.tuning_file, "' has winners for '", function.name,
                           "', which is neither a tile kernel nor a host function, other than a template, here"));
    }
    std::ranges::move(added, std::back_inserter(program.instances));
  }
  if (launchers.empty()) return "";
  program.text.insert(0, "#include <tile2cu/launch/winners.h>\n");
  return codegen::formatted("\nnamespace tile2cu::runtime {\n\n" + launchers + "}  // namespace tile2cu::runtime\n",
                            /*wraps=*/true);
}

}  // namespace tile2cu::driver
