#include <tile2cu/tile.h>
namespace ct = cuda::tiles;
__tile__ auto plane(const float* data, int index) { return ct::load(data + index * 256 + tile2cu::arange<256>()); }
__tile__ auto soften(ct::tile<float, ct::shape<256>> x) {
  auto half = x * 0.5f;
  return half * half + half;
}
__tile_global__ void mix(const float* __restrict__ three_planes_of_colours, float* __restrict__ brightness_,
                         float weight_of_red, float weight_of_green, float weight_of_blue) {
  auto red = plane(three_planes_of_colours, 0), green = plane(three_planes_of_colours, 1);
  auto soft = soften(red * weight_of_red + green * weight_of_green + weight_of_blue);
  ct::store(brightness_ + tile2cu::arange<256>(), soft);
}
void start(const float* three_planes_of_colours, float* brightness, float red, float green, float blue) {
  mix<<<dim3(1, 1, 1), 1>>>(three_planes_of_colours, brightness, red / (red + green), green / (red + green), blue);
}
