#include "driver/tuning_file.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/JSON.h>

#include "driver/failure.h"
#include "driver/files.h"
#include "driver/settings.h"
#include "ir/base/text.h"

namespace tile2cu::driver {
namespace {

namespace json = llvm::json;

/// The outcome of one search.
struct Best {
  std::string arch, function;
  std::map<std::string, int64_t> sizes;
  std::map<std::string, std::string> macros;
  std::vector<std::string> hints;
};

class TuningReader {
 public:
  explicit TuningReader(Options& options)
      : options_(options), file_(options.tuning_file), given_(options.source_flags) {}

  void apply() {
    std::vector<Best> all = for_targets(read());
    const auto general = llvm::find_if(all, [](const Best& best) { return best.function.empty(); });
    if (general != all.end()) std::rotate(all.begin(), general, general + 1);
    for (const Best& best : all) add_macros(best);
    if (all.size() == 1) {
      options_.hints.insert(options_.hints.begin(), all.front().hints.begin(), all.front().hints.end());
      return;
    }
    if (!all.front().function.empty()) add_winner({.arch = all.front().arch, .hints = all.front().hints}, all.front());
    for (const Best& best : all) add_winner(best, all.front());
  }

 private:
  [[noreturn]] void refuse(const std::string& problem) const {
    throw Failure(ExitStatus::bad_input, cat("cannot use '", file_, "': ", problem));
  }

  static void warn(const std::string& message) { print_diagnostic("warning", nullptr, message); }

  std::map<std::string, std::string> settings_in(const json::Object& best, llvm::StringRef key) const {
    const json::Object* members = best.getObject(key);
    if (!members) refuse(cat("'best' has no object '", key, "'"));
    std::map<std::string, std::string> settings;
    for (const auto& [name, value] : *members) {
      const std::string text = value.getAsString() ? value.getAsString()->str() : cat(value);
      if (value.getAsObject() || value.getAsArray() || value.getAsNull() || text.find('\n') != std::string::npos)
        refuse(cat("'", name.str(), "' must be one line of text, a number or a truth value"));
      settings[name.str()] = text;
    }
    return settings;
  }

  Best read_best(const json::Object& search) const {
    Best best{.arch = search.getString("arch").value_or("").str(),
              .function = search.getString("function").value_or("").str(),
              .macros = settings_in(*search.getObject("best"), "macros")};
    json::Path::Root root;
    if (const json::Value* sizes = search.get("sizes"); sizes && !json::fromJSON(*sizes, best.sizes, root))
      refuse("'sizes' must be an object of whole numbers");
    for (const auto& [key, value] : settings_in(*search.getObject("best"), "hints")) {
      try {
        parse_hint(best.hints.emplace_back(cat(key, "=", value)));
      } catch (const Failure& failure) {
        refuse(failure.what());
      }
    }
    if (search.getBoolean("complete") == false) warn(cat("'", file_, "' is from a search that has not ended"));
    return best;
  }

  std::vector<Best> read() const {
    const std::string text = read_file(file_);
    llvm::StringRef rest = text;
    rest.consume_front("\xEF\xBB\xBF");
    llvm::Expected<json::Value> parsed = json::parse(rest);
    if (!parsed) refuse("it is not JSON: " + llvm::toString(parsed.takeError()));
    const json::Object* file = parsed->getAsObject();
    if (!file || file->getString("format") != "tile2cu-tuning") refuse("it is no result of tile2cu tune");
    // A file of version 1 is one search.
    const json::Array only{json::Value(*parsed)};
    const json::Array* searches = file->getInteger("version") == 1                ? &only
                                  : file->getInteger("version") == kTuningVersion ? file->getArray("searches")
                                                                                  : nullptr;
    if (!searches) refuse(cat("this tile2cu reads versions 1 and ", kTuningVersion, " of the format; tune again"));
    std::vector<Best> all;
    for (const json::Value& search : *searches) {
      if (search.getAsObject() && search.getAsObject()->getObject("best"))
        all.push_back(read_best(*search.getAsObject()));
    }
    if (all.empty()) refuse("no candidate has been measured");
    return all;
  }

  /// Those for the first target come first.
  std::vector<Best> for_targets(std::vector<Best> all) const {
    std::vector<Best> found;
    for (const ir::Target* target : options_.targets)
      llvm::copy_if(all, std::back_inserter(found), [&](const Best& best) { return best.arch == target->name; });
    if (!found.empty()) return found;
    const std::string arch = all.front().arch;
    if (options_.machine == Machine::gpu) warn(cat("'", file_, "' was tuned for ", arch, ", which is no target here"));
    std::erase_if(all, [&](const Best& best) { return best.arch != arch; });
    for (Best& best : all) best.arch = options_.targets.front()->name;
    return all;
  }

  /// The flag of the command line that is about this macro, or null.
  const std::string* flag_for(llvm::StringRef name) const {
    const auto found = llvm::find_if(given_, [&](llvm::StringRef flag) {
      return (flag.starts_with("-D") || flag.starts_with("-U")) && flag.drop_front(2).split('=').first == name;
    });
    return found == given_.end() ? nullptr : &*found;
  }

  void add_macros(const Best& best) {
    for (const auto& [name, value] : best.macros) {
      if (!macros_.try_emplace(name, value).second) continue;
      const std::string flag = cat("-D", name, "=", value);
      if (!flag_for(name)) {
        options_.source_flags.push_back(flag);
      } else if (*flag_for(name) != flag) {
        warn(cat(*flag_for(name), " overrides ", name, "=", value, " of '", file_, "'"));
      }
    }
  }

  /// `base` is what the program as it stands is translated with.
  void add_winner(const Best& best, const Best& base) {
    frontend::Winner winner{ir::find_target(best.arch),
                            llvm::to_vector_of<int64_t>(llvm::make_second_range(best.sizes)), best.macros, best.hints};
    std::erase_if(winner.macros,
                  [&](const auto& macro) { return flag_for(macro.first) || macros_[macro.first] == macro.second; });
    if (best.function.empty() && !winner.macros.empty()) {
      return warn(cat("the winner for ", best.arch, " in '", file_, "' has other macros than that for ", base.arch,
                      ", and is left out; tune with --size, which names a function that can choose"));
    }
    const auto names = llvm::make_first_range(best.sizes);
    auto function = llvm::find_if(options_.tuned, [&](const auto& known) { return known.name == best.function; });
    if (function == options_.tuned.end())
      function = options_.tuned.insert(function, {best.function, {names.begin(), names.end()}});
    if (!llvm::equal(function->size_names, names))
      refuse(cat("the searches for '", best.function, "' name different sizes"));
    const auto twin = llvm::find_if(function->winners, [&](const frontend::Winner& other) {
      return std::tie(other.target, other.macros, other.hints) == std::tie(winner.target, winner.macros, winner.hints);
    });
    const bool is_base = winner.macros.empty() && best.hints == base.hints && best.arch == base.arch;
    if (!best.function.empty() && !is_base)
      winner.suffix = twin != function->winners.end() ? twin->suffix : cat("_tuned", ++copies_);
    function->winners.push_back(std::move(winner));
  }

  Options& options_;
  const std::string file_;
  const std::vector<std::string> given_;
  /// Each with the first value that a winner has for it.
  std::map<std::string, std::string> macros_;
  int copies_ = 0;
};

}  // namespace

void apply_tuning(Options& options) {
  if (!options.tuning_file.empty()) TuningReader(options).apply();
}

}  // namespace tile2cu::driver
