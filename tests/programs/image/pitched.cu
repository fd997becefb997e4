// Pitched images, their regions and their mirrors, made on the host and in tile code.
// nvcc compiles this cleanly
#include "planes.h"

constexpr int TH = 8, TW = 64;
using Pixels = tx::image<const uint16_t>;

// The border of a region is its own, although the image goes on.
__tile__ void add_neighbours(Pixels in, tx::image<int> out) {
  const int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto halo = ct::element_cast<int>(tx::load_at<ct::shape<TH + 2, TW + 2>, tx::border::clamp>(in, y - 1, x - 1));
  tx::store_at(out, tx::window<ct::shape<TH, TW>>(halo, 0, 2) + 2 * tx::window<ct::shape<TH, TW>>(halo, 2, 0), y, x);
}

__tile_global__ void of_images(Pixels in, tx::image<int> out) { add_neighbours(in, out); }

struct Box {
  int y, x, height, width;
};

__tile_global__ void of_pointers(const uint16_t* in, int* out, Size size, Box box) {
  const Pixels whole{in, size.height, size.width, size.pitch * sizeof(uint16_t)};
  add_neighbours(whole.region(box.y, box.x, box.height, box.width).flipped(), {out, box.height, box.width});
}

void test_regions(Size size, Box box) {
  const Plane<uint16_t> plane(size);
  const auto want = [&](bool flips) {
    return [&, flips](int y, int x) {
      const auto at = [&](int row, int column) {
        row = std::clamp(row, 0, box.height - 1);
        return plane.at(box.y + (flips ? box.height - 1 - row : row), box.x + std::clamp(column, 0, box.width - 1));
      };
      return at(y - 1, x + 1) + 2 * at(y + 1, x - 1);
    };
  };
  const auto label = [&](const char* how) {
    return expect::label("%s, pitch %d, from column %d", how, size.pitch, box.x);
  };
  const dim3 grid(tiles(box.width, TW), tiles(box.height, TH));
  const expect::Buffer<int> out(box.height * box.width);
  const tx::span<int, 2> dense{out.data(), box.height, box.width};
  const size_t pitch = size.pitch * sizeof(uint16_t);
  const Pixels image{plane.data(), size.height, size.width, pitch};

  of_images<<<grid, 1>>>(image.region(box.y, box.x, box.height, box.width), dense);
  expect::equal(label("a region"), out, box.width, want(false));

  const Pixels upwards{image.row(size.height - 1), size.height, size.width, -pitch};
  const Pixels mirrored = upwards.region(size.height - box.y - box.height, box.x, box.height, box.width);
  of_images<<<grid, 1>>>(mirrored, dense);
  expect::equal(label("a negative pitch"), out, box.width, want(true));

  of_images<<<grid, 1>>>(mirrored, tx::image<int>(dense).flipped());
  expect::equal(label("a flipped result"), out, box.width,
                [&](int y, int x) { return want(true)(box.height - 1 - y, x); });

  of_pointers<<<grid, 1>>>(plane.data(), out.data(), size, box);
  expect::equal(label("made in the kernel"), out, box.width, want(true));
}

__tile_global__ void invert(tx::image<uint8_t, 3> rgb) {
  const int y = ct::bid().y * TH, x = ct::bid().x * TW;
  tx::store_at(rgb, 255 - tx::load_at<ct::shape<TH, TW, 3>>(rgb, y, x, 0), y, x, 0);
}

// The pitch is no multiple of a pixel's three bytes.
void test_channels() {
  constexpr int kHeight = 13, kWidth = 75, kRow = 3 * kWidth;
  std::vector<uint8_t> pixels(kHeight * kRow), result(pixels.size());
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = uint8_t(i * 7);
  uint8_t* data = nullptr;
  size_t pitch = 0;
  expect::success("cudaMallocPitch", cudaMallocPitch(reinterpret_cast<void**>(&data), &pitch, kRow, kHeight));
  expect::success("upload", cudaMemcpy2D(data, pitch, pixels.data(), kRow, kRow, kHeight, cudaMemcpyHostToDevice));
  invert<<<dim3(2, 2), 1>>>(tx::image<uint8_t, 3>{data, kHeight, kWidth, pitch}.region(2, 5, 9, 67));
  expect::success("download", cudaMemcpy2D(result.data(), kRow, data, pitch, kRow, kHeight, cudaMemcpyDeviceToHost));
  cudaFree(data);
  for (int y = 2; y < 11; ++y) {
    for (int x = 3 * 5; x < 3 * 72; ++x) pixels[y * kRow + x] ^= 255;
  }
  expect::that("a region of RGB pixels", result == pixels);
}

int main() {
  test_regions({26, 208, 256}, {0, 0, 26, 208});
  test_regions({30, 208, 256}, {2, 3, 27, 199});
  test_regions({12, 75, 77, 1}, {1, 8, 11, 67});
  test_regions({3, 16, 16}, {2, 15, 1, 1});
  test_channels();
  return expect::finish("pitched images");
}
