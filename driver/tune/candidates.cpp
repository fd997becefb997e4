#include "driver/tune/candidates.h"

#include <llvm/ADT/STLExtras.h>

#include "driver/failure.h"
#include "driver/settings.h"
#include "driver/translate.h"
#include "ir/base/text.h"
#include "transforms/alternatives.h"

namespace tile2cu::driver {
namespace {

constexpr size_t kMostCandidates = 4096;

/// `NAME=A,B` as `NAME=A` and `NAME=B`. A comma in brackets or quotes belongs to its value.
std::vector<std::string> alternatives(llvm::StringRef setting) {
  const auto [name, list] = setting.split('=');
  std::vector<std::string> values(1);
  int depth = 0;
  bool is_quoted = false;
  for (const auto [index, character] : llvm::enumerate(list)) {
    is_quoted ^= character == '"';
    const bool is_shift = list.substr(index).starts_with("<<") || list.take_front(index + 1).ends_with("<<");
    if (!is_quoted && !is_shift && llvm::StringRef("<([{").contains(character)) ++depth;
    if (!is_quoted && depth > 0 && llvm::StringRef(">)]}").contains(character)) --depth;
    if (character == ',' && depth == 0 && !is_quoted) {
      values.emplace_back();
    } else {
      values.back() += character;
    }
  }
  if (values.size() == 1) return {setting.str()};
  if (llvm::is_contained(values, ""))
    throw Failure(ExitStatus::wrong_call, cat("'", setting, "' lists an empty value"));
  for (std::string& value : values) value = cat(name, "=", value);
  return values;
}

void multiply(std::vector<Candidate>& candidates, llvm::ArrayRef<std::string> choices,
              llvm::function_ref<void(Candidate&, const std::string&)> choose) {
  if (candidates.size() * choices.size() > kMostCandidates)
    throw Failure(ExitStatus::wrong_call,
                  cat("the lists give more than ", kMostCandidates, " candidates; shorten them"));
  std::vector<Candidate> product;
  for (const Candidate& candidate : candidates) {
    for (const std::string& choice : choices) choose(product.emplace_back(candidate), choice);
  }
  candidates = std::move(product);
}

/// One kernel changes at a time.
void add_next_best_plans(std::vector<Candidate>& candidates) {
  const Candidate plain = candidates.front();
  const Translation translation = translate(plain.options);
  const std::vector<std::string>& counted = plain.options.tune.kernels;
  for (const codegen::Instance& instance : translation.instances) {
    const ir::Kernel& kernel = *instance.variants.front();
    const auto ranking = translation.rankings.find(&kernel);
    const bool counts = counted.empty() || llvm::is_contained(counted, kernel.signature.name) ||
                        llvm::is_contained(counted, kernel.signature.display_name);
    if (!counts || ranking == translation.rankings.end()) continue;
    for (const std::vector<std::string>& hints : transforms::alternatives_of(kernel, ranking->second)) {
      Candidate& candidate = candidates.emplace_back(plain);
      for (const std::string& hint : hints) {
        candidate.options.hints.push_back(candidate.hints.emplace_back(cat(kernel.signature.display_name, ":", hint)));
      }
    }
  }
  if (candidates.size() == 1)
    throw Failure(
        ExitStatus::wrong_call,
        "the compiler has no other plans; give values to choose from, as in -D TM=64,128 or --hint stages=3,4");
}

}  // namespace

std::vector<Candidate> candidates_of(const Options& options) {
  std::vector<Candidate> candidates{{options}};
  for (size_t index = 0; index < options.source_flags.size(); ++index) {
    llvm::StringRef flag = options.source_flags[index];
    if (!flag.consume_front("-D") || alternatives(flag).size() == 1) continue;
    multiply(candidates, alternatives(flag), [&](Candidate& candidate, const std::string& macro) {
      candidate.options.source_flags[index] = "-D" + macro;
      candidate.macros.push_back(macro);
    });
  }
  for (size_t index = 0; index < options.hints.size(); ++index) {
    multiply(candidates, alternatives(options.hints[index]), [&](Candidate& candidate, const std::string& hint) {
      parse_hint(hint);
      candidate.options.hints[index] = hint;
      candidate.hints.push_back(hint);
    });
  }
  if (candidates.size() == 1) add_next_best_plans(candidates);
  return candidates;
}

}  // namespace tile2cu::driver
