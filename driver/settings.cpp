#include "driver/settings.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/JSON.h>

#include "driver/failure.h"
#include "driver/files.h"
#include "ir/base/text.h"
#include "ir/hints.h"

namespace tile2cu::driver {
namespace {

namespace json = llvm::json;

[[noreturn]] void refuse_tuning(const Options& options, const std::string& problem) {
  throw Failure(ExitStatus::bad_input, cat("cannot use '", options.tuning_file, "': ", problem));
}

/// Each member of `best[key]` as `NAME=VALUE`, sorted.
std::vector<std::string> settings_in(const json::Object& best, llvm::StringRef key, const Options& options) {
  const json::Object* members = best.getObject(key);
  if (!members) refuse_tuning(options, cat("'best' has no object '", key, "'"));
  std::vector<std::string> settings;
  for (const auto& [name, value] : *members) {
    const std::string text = value.getAsString() ? value.getAsString()->str() : cat(value);
    if (value.getAsObject() || value.getAsArray() || value.getAsNull() || text.find('\n') != std::string::npos)
      refuse_tuning(options, cat("'", name.str(), "' must be one line of text, a number or a truth value"));
    settings.push_back(cat(name.str(), "=", text));
  }
  llvm::sort(settings);
  return settings;
}

void add_macros(llvm::ArrayRef<std::string> macros, Options& options) {
  for (const std::string& macro : macros) {
    const llvm::StringRef name = llvm::StringRef(macro).split('=').first;
    const auto given = llvm::find_if(options.source_flags, [&](llvm::StringRef flag) {
      return (flag.starts_with("-D") || flag.starts_with("-U")) && flag.drop_front(2).split('=').first == name;
    });
    if (given == options.source_flags.end()) {
      options.source_flags.push_back("-D" + macro);
    } else if (*given != "-D" + macro) {
      print_diagnostic("warning", nullptr, cat(*given, " overrides ", macro, " of '", options.tuning_file, "'"));
    }
  }
}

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

void apply_tuning(Options& options) {
  if (options.tuning_file.empty()) return;
  llvm::Expected<json::Value> parsed = json::parse(read_file(options.tuning_file));
  if (!parsed) refuse_tuning(options, "it is not JSON: " + llvm::toString(parsed.takeError()));
  const json::Object* file = parsed->getAsObject();
  if (!file || file->getString("format") != "tile2cu-tuning") refuse_tuning(options, "it is no result of tile2cu tune");
  if (file->getInteger("version") != kTuningVersion)
    refuse_tuning(options, cat("this tile2cu reads version ", kTuningVersion, " of the format; tune again"));
  const json::Object* best = file->getObject("best");
  if (!best) refuse_tuning(options, "no candidate has been measured");
  const llvm::StringRef arch = file->getString("arch").value_or("");
  if (options.machine == Machine::gpu && !llvm::is_contained(options.targets, ir::find_target(arch)))
    print_diagnostic("warning", nullptr,
                     cat("'", options.tuning_file, "' was tuned for ", arch, ", which is no target here"));

  if (file->getBoolean("complete") == false)
    print_diagnostic("warning", nullptr, cat("'", options.tuning_file, "' is from a search that has not ended"));

  add_macros(settings_in(*best, "macros", options), options);
  const std::vector<std::string> hints = settings_in(*best, "hints", options);
  try {
    llvm::for_each(hints, parse_hint);
  } catch (const Failure& failure) {
    refuse_tuning(options, failure.what());
  }
  options.hints.insert(options.hints.begin(), hints.begin(), hints.end());
}

void apply_hints(const Options& options, frontend::Program& program) {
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
        ir::Signature& signature = kernel->signature;
        if (!hint.kernel.empty() && hint.kernel != signature.name && hint.kernel != signature.display_name) continue;
        set_hint(signature, hint, options);
        is_used = true;
      }
    }
    if (!is_used)
      throw Failure(ExitStatus::bad_input,
                    cat("the hint '", setting, "' names no tile kernel of '", options.input, "'"));
  }
}

}  // namespace tile2cu::driver
