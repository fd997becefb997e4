#ifndef GUARDED_H
#define GUARDED_H

#include "once.h"

inline void put_three(int* out) { library::put<3><<<1>>>(out); }

#endif
