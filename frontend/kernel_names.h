// Gives each kernel the tag by which its host function finds the generated launcher.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include <optional>

#include "frontend/instance_name.h"
#include "frontend/survey.h"

namespace tile2cu::frontend {

class KernelNames {
 public:
  explicit KernelNames(const Survey& survey);

  /// The tag as the body of a definition spells it, in terms of its template parameters.
  std::string tag_within(const clang::FunctionDecl& definition) const;
  /// Reports an instance that cannot be named outside the function that uses it.
  std::optional<InstanceName> name_of(const clang::FunctionDecl& instance) const;

 private:
  /// String literals, one for each definition.
  llvm::DenseMap<const clang::FunctionDecl*, std::string> labels_;
};

/// Distinct names for a function's parameters, unnamed and expanded ones too.
std::vector<std::string> parameter_names(const clang::FunctionDecl& function);

}  // namespace tile2cu::frontend
