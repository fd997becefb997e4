__tile_global__ void NAME(int* out) { *out = VALUE; }
#undef NAME
#undef VALUE
