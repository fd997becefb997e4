// The functions of libm and of CUDA that tile code can call on scalars.
#pragma once

#include <functional>

#include "ir/builder.h"

namespace tile2cu::frontend {

/// Takes the arguments as they are, and gives a value of the call's type.
using ScalarFunction = std::function<ir::Value*(ir::Builder&, ir::Values arguments, ir::Element result)>;

/// Empty if there is none of that name for that many arguments.
ScalarFunction find_scalar_function(llvm::StringRef name, size_t arguments);

}  // namespace tile2cu::frontend
