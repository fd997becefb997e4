// Routes the launches of a translation through the runtime's profiler.
#pragma once

#include "codegen/instance.h"
#include "driver/options.h"
#include "frontend/program.h"

namespace tile2cu::driver {

class Profiler {
 public:
  /// `instances` are the program's, in its order. They get other tags, and their counting twins are appended.
  Profiler(Profile profile, const frontend::Program& program, std::vector<codegen::Instance>& instances);

  /// `text` is the whole translation, with the code of those instances.
  std::string complete(const std::string& text, const codegen::Descriptions& descriptions) const;

 private:
  struct Subject {
    std::string tag;
    /// The runtime's `Twin`, as an initialiser.
    std::string twin;
  };

  Subject add_twin(const frontend::KernelInstance& source, codegen::Instance twin);
  std::string launcher(const Subject& subject, const codegen::Instance& instance,
                       const codegen::Descriptions& descriptions) const;

  Profile profile_;
  const frontend::Program& program_;
  std::vector<codegen::Instance>& instances_;
  std::vector<Subject> subjects_;
};

}  // namespace tile2cu::driver
