// Holds each wrapper against values computed on the host. Passing both on the GPU and on the emulator shows that
// the emulator follows the hardware.
#include "launches.cuh"
#include "matrices.cuh"
#include "pairs.cuh"
#include "pipeline.cuh"
#include "sums.cuh"
#include "threads.cuh"
#include "tma.cuh"

int main() {
  if (test::loaded_image().arch < 900) {
    std::printf("SKIP wrappers: needs a GPU from sm_90 up\n");
    return 77;
  }
  test::test_threads();
  test::test_matrices();
  test::test_sums();
  test::test_pairs();
  test::test_tma();
  if (test::loaded_image().is_sm_90a) {
    test::test_warpgroup_products();
    test::pipeline::test_matmul();
  }
  test::test_launches();
  test::test_copy_of_nothing();
  if (test::failures == 0) std::printf("PASS wrappers\n");
  return test::failures == 0 ? 0 : 1;
}
