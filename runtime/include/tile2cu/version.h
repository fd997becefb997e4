// Generated code refuses headers of another version. Raise it in a release after which the output of the one before
// would no longer compile, or would mean something else.
#pragma once

namespace tile2cu::runtime {

inline constexpr int kHeadersVersion = 2;

}  // namespace tile2cu::runtime
