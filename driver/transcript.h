// What a build prints, so that the cache can say it again.
#pragma once

#include <string>

namespace tile2cu::driver {

/// Takes the standard error of this process and its children while it lives, and then prints it. One lives at a time.
class Transcript {
 public:
  Transcript();
  ~Transcript() { end(); }
  Transcript(const Transcript&) = delete;
  Transcript& operator=(const Transcript&) = delete;

  /// Gives what has been said so far, and forgets it.
  static std::string take();

  /// A signal's handler may call it. It does nothing if none lives.
  static void end();
};

}  // namespace tile2cu::driver
