// Registers and spills as ptxas reports them, and the occupancy that follows.
#pragma once

#include "driver/report/data.h"

namespace tile2cu::report {

/// Null if the log does not mention `space::function` for the kernel's target.
json::Value resources_of(const Kernel& kernel, llvm::StringRef space, llvm::StringRef function,
                         llvm::StringRef ptxas_log);

}  // namespace tile2cu::report
