#include "driver/settings.h"

#include <llvm/ADT/STLExtras.h>

#include "driver/failure.h"
#include "ir/base/text.h"
#include "ir/hints.h"

namespace tile2cu::driver {
namespace {

void set_hint(ir::Signature& signature, const HintSetting& hint, const Options& options) {
  const ir::HintRule& rule = *ir::find_hint(hint.key);
  if (const auto objection = ir::objection_to(rule, hint.value, options.targets)) {
    signature.warnings.push_back({signature.location, ir::not_honoured(hint.key, hint.value, *objection)});
    if (ir::objection_to(rule, hint.value, {})) return;
  }
  const auto earlier = signature.hints.find(hint.key);
  const bool is_written = earlier != signature.hints.end() && earlier->second.location != signature.location;
  if (is_written && earlier->second.value != hint.value) {
    signature.warnings.push_back(
        {earlier->second.location, cat("the hint '", hint.key, " = ", earlier->second.value, "' is overridden by ",
                                       hint.value, " from --hint or --tuning")});
  }
  signature.hints[hint.key] = {hint.value, signature.location};
}

/// That of the winner whose copy the kernel is, or empty.
llvm::StringRef suffix_of(const ir::Signature& signature, const Options& options) {
  for (const frontend::TunedFunction& function : options.tuned) {
    for (const frontend::Winner& winner : function.winners) {
      if (!winner.suffix.empty() && signature.name.ends_with(winner.suffix)) return winner.suffix;
    }
  }
  return "";
}

bool applies_to(const HintSetting& hint, const ir::Signature& signature, const Options& options) {
  const llvm::StringRef suffix = suffix_of(signature, options);
  const auto is_named = [&](std::string name) {
    if (const size_t at = name.find(suffix); at != std::string::npos) name.erase(at, suffix.size());
    return name == hint.kernel;
  };
  return hint.kernel.empty() || is_named(signature.name) || is_named(signature.display_name);
}

void set_hints_of_winners(ir::Signature& signature, const Options& options) {
  const llvm::StringRef suffix = suffix_of(signature, options);
  for (const frontend::TunedFunction& function : options.tuned) {
    for (const frontend::Winner& winner : function.winners) {
      if (winner.target != signature.target || winner.suffix != suffix) continue;
      for (const std::string& setting : winner.hints) {
        if (const HintSetting hint = parse_hint(setting); applies_to(hint, signature, options))
          set_hint(signature, hint, options);
      }
    }
  }
}

void warn_of_overridden(llvm::ArrayRef<std::string> settings) {
  for (const auto [index, setting] : llvm::enumerate(settings)) {
    const HintSetting hint = parse_hint(setting);
    const auto* winner = llvm::find_if(settings.drop_front(index + 1), [&](llvm::StringRef later) {
      const HintSetting other = parse_hint(later);
      return other.kernel == hint.kernel && other.key == hint.key && other.value != hint.value;
    });
    if (winner != settings.end())
      print_diagnostic("warning", nullptr, cat("the hint '", *winner, "' overrides '", setting, "'"));
  }
}

}  // namespace

HintSetting parse_hint(llvm::StringRef setting) {
  const auto [name, value] = setting.rsplit('=');
  const size_t colon = name.rfind(':');
  HintSetting hint{colon == llvm::StringRef::npos ? "" : name.take_front(colon).str(), name.substr(colon + 1).str(),
                   value == "true"};
  if (const ir::HintRule* rule = ir::find_hint(hint.key); !rule || !rule->on_kernel) {
    const auto choices = llvm::make_filter_range(ir::hint_rules(), std::mem_fn(&ir::HintRule::on_kernel));
    throw Failure(ExitStatus::wrong_call, cat(rule ? "only a statement takes the hint '" : "unknown hint '", hint.key,
                                              "'; choose from ", join(choices, ", ", std::mem_fn(&ir::HintRule::key))));
  }
  if (value != "true" && value != "false" && value.getAsInteger(10, hint.value)) {
    throw Failure(ExitStatus::wrong_call, cat("the hint '", hint.key, "' takes a whole number, true or false, not '",
                                              value, "'", value.contains(',') ? "; lists are for tile2cu tune" : ""));
  }
  return hint;
}

bool names_other_kernels(const Options& options, const frontend::Program& program) {
  return llvm::any_of(options.hints, [&](llvm::StringRef setting) {
    return llvm::none_of(program.instances, [&](const frontend::KernelInstance& instance) {
      return applies_to(parse_hint(setting), instance.kernels.front()->signature, options);
    });
  });
}

void apply_hints(const Options& options, frontend::Program& program) {
  for (frontend::KernelInstance& instance : program.instances) {
    for (const auto& kernel : instance.kernels) set_hints_of_winners(kernel->signature, options);
  }
  // A hint for one kernel wins over one for all, and otherwise the later one does.
  std::vector<std::string> settings;
  for (const bool is_for_all : {true, false}) {
    llvm::copy_if(options.hints, std::back_inserter(settings),
                  [&](llvm::StringRef setting) { return parse_hint(setting).kernel.empty() == is_for_all; });
  }
  warn_of_overridden(settings);
  for (const std::string& setting : settings) {
    const HintSetting hint = parse_hint(setting);
    bool is_used = hint.kernel.empty();
    for (frontend::KernelInstance& instance : program.instances) {
      for (const auto& kernel : instance.kernels) {
        if (!applies_to(hint, kernel->signature, options)) continue;
        set_hint(kernel->signature, hint, options);
        is_used = true;
      }
    }
    if (!is_used)
      throw Failure(ExitStatus::bad_input,
                    cat("the hint '", setting, "' names no tile kernel of '", options.input, "'"));
  }
}

}  // namespace tile2cu::driver
