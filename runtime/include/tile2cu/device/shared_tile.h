// A matrix in shared memory, in a layout that TMA, ldmatrix and wgmma understand.
#pragma once

#include <tile2cu/device/instructions.h>

namespace tile2cu::runtime {

// With a swizzle (32, 64 or 128 bytes) the tile is cut into slabs of that many bytes of columns. Each slab holds
// all rows, and the 16-byte chunks of a row are permuted by the row's number, as the hardware does by address.
template <class T, int Rows, int Columns, int Swizzle = 0>
struct SharedTile {
  static_assert(Swizzle == 32 || Swizzle == 64 || Swizzle == 128);
  static constexpr unsigned kSlabColumns = Swizzle / sizeof(T);
  static constexpr unsigned kSlabs = (Columns + kSlabColumns - 1) / kSlabColumns;
  static constexpr unsigned kSlabBytes = (Rows + 7) / 8 * 8 * Swizzle;

  alignas(8 * Swizzle) unsigned char bytes[kSlabs * kSlabBytes];

  // The pattern depends on `row % 8` alone, so that constant steps of 8 rows become immediate offsets.
  TILE2CU_WRAPPER T* at(unsigned row, unsigned column) {
    const unsigned pattern = row % 8 / (128 / Swizzle) * 16;
    return reinterpret_cast<T*>(bytes + (row_offset(row, column) + (byte_in_row(column) ^ pattern)));
  }

  TILE2CU_WRAPPER T& operator()(unsigned row, unsigned column) { return *at(row, column); }

  // The tile from one thread's first element on.
  struct Part {
    SharedTile& tile;
    unsigned first_row, first_column;

    // Whole groups of rows and whole slabs become immediate offsets, so that many reads share a few addresses.
    TILE2CU_WRAPPER T* at(unsigned row, unsigned column) const {
      T* near = tile.at(first_row + row % 8, first_column + column % kSlabColumns);
      return near + row_offset(row / 8 * 8, column) / unsigned{sizeof(T)};
    }
  };
  TILE2CU_WRAPPER Part from(unsigned row, unsigned column) { return {*this, row, column}; }

  // The address before the swizzle: where a TMA box that starts at this element goes.
  TILE2CU_WRAPPER T* start(unsigned row, unsigned column) {
    return reinterpret_cast<T*>(bytes + (row_offset(row, column) + byte_in_row(column)));
  }

  // The wgmma descriptor of an operand whose columns are k. Its groups of 8 rows start `group_rows` rows apart.
  TILE2CU_WRAPPER uint64_t k_major(unsigned row, unsigned column, unsigned group_rows = 8) const {
    return descriptor(row, column, 16, group_rows * Swizzle);
  }

  // The wgmma descriptor of an operand whose rows are k.
  TILE2CU_WRAPPER uint64_t mn_major(unsigned row, unsigned column) const {
    return descriptor(row, column, kSlabBytes, 8 * Swizzle);
  }

 private:
  static TILE2CU_WRAPPER unsigned row_offset(unsigned row, unsigned column) {
    return column / kSlabColumns * kSlabBytes + row * Swizzle;
  }

  static TILE2CU_WRAPPER unsigned byte_in_row(unsigned column) { return column % kSlabColumns * unsigned{sizeof(T)}; }

  TILE2CU_WRAPPER uint64_t descriptor(unsigned row, unsigned column, unsigned leading_bytes,
                                      unsigned stride_bytes) const {
    constexpr uint32_t kMode = Swizzle == 128 ? 1 : (Swizzle == 64 ? 2 : 3);
    const uint32_t tile = (detail::shared_address(bytes) & 0x3FFFF) / 16 | leading_bytes / 16 << 16;
    const uint32_t low = tile + (row_offset(row, column) + byte_in_row(column)) / 16;
    const uint32_t high = stride_bytes / 16 | kMode << 30;
    return uint64_t{high} << 32 | low;
  }
};

// Row-major. wgmma cannot read it.
template <class T, int Rows, int Columns>
struct SharedTile<T, Rows, Columns, 0> {
  alignas(128) unsigned char bytes[sizeof(T) * Rows * Columns];

  TILE2CU_WRAPPER T* at(int row, int column) { return reinterpret_cast<T*>(bytes) + (row * Columns + column); }
  TILE2CU_WRAPPER T& operator()(int row, int column) { return *at(row, column); }
  TILE2CU_WRAPPER T* start(int row, int column) { return at(row, column); }
};

}  // namespace tile2cu::runtime
