// Runs another program.
#pragma once

#include <string>
#include <vector>

namespace tile2cu::driver {

/// Gives the status as a shell does: 128 plus the number of a signal that ended it. While it runs, a request to
/// interrupt or terminate tile2cu goes to it instead. Its standard output goes to the file `output`, if one is given;
/// with `takes_errors`, so does its standard error.
int run_process(const std::vector<std::string>& command, const std::string& output = "", bool takes_errors = false);

}  // namespace tile2cu::driver
