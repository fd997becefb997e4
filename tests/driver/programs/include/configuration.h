#ifndef CONFIGURATION_H
#define CONFIGURATION_H 1

#define FROM_HEADER 7

#ifdef __CUDACC__
constexpr int kCuda = 1;
#else
constexpr int kCuda = 2;
#endif

#endif
