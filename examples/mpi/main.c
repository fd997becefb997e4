// Blurs an image several times. Each MPI rank holds a band of its rows, and swaps halos with its neighbours between
// the steps. Rank 0 then checks the result against a blur of the whole image on the host.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "blur.h"

enum { height = 70, width = 200, radius = 2, steps = 4, halo_size = radius * width };

typedef struct {
  int first_row, rows;
  // MPI_PROC_NULL, and no rows, at the ends of the image.
  int upper_rank, lower_rank, rows_above, rows_below;
} Band;

static void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "FAIL: %s\n", cudaGetErrorString(status));
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static Band band_of(int rank, int ranks) {
  const bool is_first = rank == 0, is_last = rank == ranks - 1;
  const int first_row = height * rank / ranks;
  return (Band){.first_row = first_row,
                .rows = height * (rank + 1) / ranks - first_row,
                .upper_rank = is_first ? MPI_PROC_NULL : rank - 1,
                .lower_rank = is_last ? MPI_PROC_NULL : rank + 1,
                .rows_above = is_first ? 0 : radius,
                .rows_below = is_last ? 0 : radius};
}

// The ranks of a node take its GPUs in turn.
static void choose_device(void) {
  MPI_Comm node = MPI_COMM_NULL;
  int rank_in_node = 0, devices = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &rank_in_node);
  MPI_Comm_free(&node);
  check(cudaGetDeviceCount(&devices));
  check(cudaSetDevice(rank_in_node % devices));
}

// Through the host, which works with any MPI. One that knows CUDA could take the device pointers.
static void pass_rows(const float* edge, int to_rank, float* halo, int from_rank) {
  static float sent[halo_size], received[halo_size];
  if (to_rank != MPI_PROC_NULL) check(cudaMemcpy(sent, edge, sizeof(sent), cudaMemcpyDeviceToHost));
  MPI_Sendrecv(sent, halo_size, MPI_FLOAT, to_rank, 0, received, halo_size, MPI_FLOAT, from_rank, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  if (from_rank != MPI_PROC_NULL) check(cudaMemcpy(halo, received, sizeof(received), cudaMemcpyHostToDevice));
}

// `pixels` are the band's own rows, on the host.
static void blur_band(Band band, float* pixels) {
  const int stored_rows = band.rows_above + band.rows + band.rows_below, own_start = band.rows_above * width;
  const size_t own_bytes = sizeof(float) * band.rows * width;
  float* buffers[2] = {NULL, NULL};
  for (int i = 0; i < 2; ++i) check(cudaMalloc((void**)&buffers[i], sizeof(float) * stored_rows * width));
  check(cudaMemcpy(buffers[0] + own_start, pixels, own_bytes, cudaMemcpyHostToDevice));

  for (int step = 0; step < steps; ++step) {
    float *stored = buffers[step % 2], *own = stored + own_start, *end = own + band.rows * width;
    pass_rows(own, band.upper_rank, end, band.lower_rank);
    pass_rows(end - halo_size, band.lower_rank, stored, band.upper_rank);
    const blur_Source source = {stored, {stored_rows, width}};
    const blur_Target target = {buffers[1 - step % 2] + own_start, {band.rows, width}};
    check(launch_blur(NULL, source, target, band.rows_above));
  }
  check(cudaMemcpy(pixels, buffers[steps % 2] + own_start, own_bytes, cudaMemcpyDeviceToHost));
  for (int i = 0; i < 2; ++i) check(cudaFree(buffers[i]));
}

static int clamp(int at, int length) { return at < 0 ? 0 : at < length ? at : length - 1; }

static void blur_on_host(float image[height][width]) {
  static const float weights[] = {1 / 16.0F, 4 / 16.0F, 6 / 16.0F, 4 / 16.0F, 1 / 16.0F};
  static float before[height][width];
  memcpy(before, image, sizeof(before));
  for (int at = 0; at < height * width; ++at) {
    const int y = at / width, x = at % width;
    image[y][x] = 0;
    for (int dy = 0; dy <= 2 * radius; ++dy) {
      for (int dx = 0; dx <= 2 * radius; ++dx) {
        image[y][x] +=
            weights[dy] * weights[dx] * before[clamp(y + dy - radius, height)][clamp(x + dx - radius, width)];
      }
    }
  }
}

static int compare(float got[height][width], float original[height][width], int ranks) {
  for (int step = 0; step < steps; ++step) blur_on_host(original);
  for (int at = 0; at < height * width; ++at) {
    const float error = got[at / width][at % width] - original[at / width][at % width];
    if (error >= -1e-5F && error <= 1e-5F) continue;
    printf("FAIL halo_exchange: row %d, column %d is off by %g\n", at / width, at % width, error);
    return 1;
  }
  printf("PASS halo_exchange on %d ranks\n", ranks);
  return 0;
}

int main(int argc, char** argv) {
  int rank = 0, ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks > height / radius) {
    fprintf(stderr, "a band must be as tall as a halo: use at most %d ranks\n", height / radius);
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  choose_device();

  static float image[height][width], own[height][width], blurred[height][width];
  int sizes[height], starts[height];
  for (int other = 0; other < ranks; ++other) {
    sizes[other] = band_of(other, ranks).rows * width;
    starts[other] = band_of(other, ranks).first_row * width;
  }
  for (int at = 0; rank == 0 && at < height * width; ++at)
    image[at / width][at % width] = (float)rand() / (float)RAND_MAX;

  MPI_Scatterv(image, sizes, starts, MPI_FLOAT, own, sizes[rank], MPI_FLOAT, 0, MPI_COMM_WORLD);
  blur_band(band_of(rank, ranks), own[0]);
  MPI_Gatherv(own, sizes[rank], MPI_FLOAT, blurred, sizes, starts, MPI_FLOAT, 0, MPI_COMM_WORLD);
  MPI_Finalize();
  return rank == 0 ? compare(blurred, image, ranks) : 0;
}
