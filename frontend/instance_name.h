// How generated code refers to one instance of a kernel.
#pragma once

#include <string>
#include <vector>

namespace tile2cu::frontend {

struct InstanceName {
  struct Parameter {
    std::string type, name;
  };

  /// ASCII, such as `fill_16`. Overloads share it.
  std::string identifier;
  /// Its `Kernel<...>` type, as seen from `tile2cu::runtime`.
  std::string tag;
  /// With packs expanded.
  std::vector<Parameter> parameters;
  /// An expression for the address of its host function.
  std::string address;

  /// Equal for instances that share a launcher.
  std::string launcher_key() const {
    std::string key = tag;
    for (const Parameter& parameter : parameters) key += ", " + parameter.type;
    return key;
  }
};

}  // namespace tile2cu::frontend
