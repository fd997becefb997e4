// Finds the macros that tile code depends on, and writes their guards.
#pragma once

#include "frontend/guards/guards.h"
#include "frontend/guards/macro_record.h"
#include "frontend/tile_code.h"

namespace tile2cu::frontend {

/// The preprocessor has come to the end of the program.
void add_macro_guards(const MacroRecord& record, const TileCode& code, clang::Preprocessor& preprocessor,
                      Guards& guards);

}  // namespace tile2cu::frontend
