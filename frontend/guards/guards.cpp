#include "frontend/guards/guards.h"

#include <clang/Basic/SourceManager.h>

namespace tile2cu::frontend {

GuardPlace::GuardPlace(clang::SourceLocation location, const clang::SourceManager& sources) {
  const clang::PresumedLoc place = sources.getPresumedLoc(location);
  if (place.isInvalid()) return;
  file = place.getFilename();
  line = place.getLine();
}

}  // namespace tile2cu::frontend
