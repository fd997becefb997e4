// Joins the edited files of a program into one text.
#pragma once

#include <string>

#include "frontend/rewrite/options.h"
#include "frontend/rewrite/source_file.h"

namespace tile2cu::frontend {

/// Headers with edits are inlined. The text has Unix line ends, a final one included, and no byte-order mark.
std::string render(SourceFile& main_file, const RewriteOptions& options);

}  // namespace tile2cu::frontend
