// Has no edit of its own, but includes a header that is inlined.
#pragma once

#include "once.h"
