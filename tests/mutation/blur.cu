// Runs the kernel of the MPI example without MPI, on an image with one tile that touches no edge.
#include "../../examples/mpi/blur.cu"
#include "../../examples/support.h"

int main() {
  const int height = 3 * TH, width = 3 * TW;
  const std::vector<float> flat(height * width, 3);
  const DeviceArray<float> source(flat), target(flat.size());
  blur({source.data(), Plane{height, width}}, {target.data(), Plane{height, width}}, 0, nullptr);
  return compare("blur", target.read(), flat, 0, 0);
}
