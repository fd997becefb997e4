// The program's named constants, which keep their names in the output.
#pragma once

#include <map>

#include "codegen/writer.h"

namespace tile2cu::codegen {

class Constants {
 public:
  /// Declares those of `kernel` that are not declared yet.
  void declare(const ir::Kernel& kernel, Writer& out);

  /// By name if it has one. Of exactly the constant's type.
  Expr exact(const ir::Value* constant) const;
  /// The same, but an `int` where that holds the value: for use beside an operand of the right type.
  Expr plain(const ir::Value* constant) const;
  /// A length of a tile.
  Expr length(const ir::Kernel& kernel, const ir::Type& tile, int axis) const;
  Expr stages(const ir::Kernel& kernel, const ir::Queue& queue) const;
  /// By the number of consumer warps, where it is a multiple of that and the kernel has a producer.
  Expr in_consumer_warps(const ir::Kernel& kernel, int64_t count) const;

 private:
  /// It gets the name `otherwise` if another value has `name`.
  void declare(const std::string& name, ir::Element type, ir::Constant value, Writer& out,
               llvm::StringRef otherwise = "");
  Expr named(const std::string& name, int64_t value) const;

  /// From the source's name and the value's text.
  std::map<std::pair<std::string, std::string>, std::string> names_;
};

}  // namespace tile2cu::codegen
