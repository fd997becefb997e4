#include "driver/profile/profile.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/Path.h>

#include "codegen/names.h"
#include "driver/profile/counting.h"
#include "ir/base/activity.h"
#include "ir/base/text.h"
#include "transforms/pipeline.h"

namespace tile2cu::driver {
namespace {

std::string place_of(const ir::Location& location) {
  if (!location) return "an unknown line";
  const llvm::StringRef file = llvm::sys::path::filename(location->file);
  return cat(llvm::json::isUTF8(file) ? file.str() : llvm::json::fixUTF8(file), ":", location->line);
}

}  // namespace

Profiler::Profiler(Profile profile, const frontend::Program& program, std::vector<codegen::Instance>& instances)
    : profile_(profile), program_(program), instances_(instances) {
  if (profile == Profile::none) return;
  for (size_t i = 0, count = instances.size(); i < count; ++i) {
    const codegen::Instance& own = instances[i];
    subjects_.push_back(profile == Profile::time
                            ? Subject{own.tag}
                            : add_twin(program.instances[i], {own.identifier, own.tag, own.parameters}));
    instances[i].tag = cat("Timed<", instances[i].tag, ">");
  }
}

Profiler::Subject Profiler::add_twin(const frontend::KernelInstance& source, codegen::Instance twin) {
  std::vector<std::string> places;
  bool reads_memory = false;
  for (const auto& kernel : source.kernels) {
    ir::in_activity("counting", kernel->signature.display_name, kernel->signature.location, [&] {
      const transforms::CountingTwin counting = transforms::counting_twin(*kernel);
      twin.variants.push_back(std::move(transforms::schedule(*counting.kernel, {.skipped = {"split-tiles"}}).back()));
      reads_memory |= counting.reads_memory;
      for (const ir::Location& location : counting.uncounted) {
        if (!llvm::is_contained(places, place_of(location))) places.push_back(place_of(location));
      }
    });
  }
  const Subject subject{twin.tag,
                        cat("{", in_quotes(join(places, ", ")), ", ", reads_memory ? "true" : "false", ", {}}")};
  twin.identifier = "counting_twin_of_" + twin.identifier;
  twin.tag = cat("Counting<", twin.tag, ">");
  instances_.push_back(std::move(twin));
  return subject;
}

std::string Profiler::launcher(const Subject& subject, const codegen::Instance& instance,
                               const codegen::Descriptions& descriptions) const {
  const ir::Signature& signature = instance.variants.front()->signature;
  const std::string variants = join(instance.variants, ", ", [&](const auto& variant) {
    const codegen::Description& description = descriptions.at(variant.get());
    const auto entry = [&](llvm::StringRef arguments) {
      return cat("{reinterpret_cast<const void*>(", description.space, "::", description.function, arguments, "), ",
                 in_quotes(description.variant), "}");
    };
    return variant->schedule.all_aligned ? cat(entry("<true>"), ", ", entry("<false>")) : entry("");
  });
  const auto through = [&](llvm::StringRef wrapper) {
    return cat("[&] { launch(", wrapper, "<", subject.tag, ">{}, configuration, arguments...); }");
  };
  const std::string timing = cat("subject, configuration.stream, ", through("Timed"));
  return cat("template <class... Arguments>\nstatic void launch(", subject.tag,
             ", const Launch& configuration, const Arguments&... arguments) {\n", "  const profile::Subject subject{",
             in_quotes(signature.display_name), ", ", in_quotes(place_of(signature.location)), ", {", variants, "}};\n",
             profile_ == Profile::time
                 ? cat("  profile::time_launch(", timing, ");\n")
                 : cat("  static auto& twin = *new profile::Twin", subject.twin, ";\n  profile::count_and_time_launch(",
                       timing, ",\n      twin, profile::bytes_of(configuration.grid, arguments...), ",
                       through("Counting"), ");\n"),
             "}\n\n");
}

std::string Profiler::complete(const std::string& text, const codegen::Descriptions& descriptions) const {
  if (profile_ == Profile::none) return text;
  std::string launchers, undefined;
  for (const auto [subject, instance] : llvm::zip(subjects_, instances_))
    launchers += launcher(subject, instance, descriptions);
  llvm::StringSet<> words;
  codegen::collect_words(launchers, words);
  for (const std::string& macro : program_.macros) {
    if (words.contains(macro)) undefined += cat("#undef ", macro, "\n");
  }
  return cat("#include <tile2cu/profile/", profile_ == Profile::time ? "timing" : "work", ".h>\n", text, "\n",
             undefined, "namespace tile2cu::runtime {\n\n", launchers, "}  // namespace tile2cu::runtime\n");
}

}  // namespace tile2cu::driver
