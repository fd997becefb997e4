// Products that threads make themselves: patches of sums by FMA, with operands in both orders, and bytes by dp4a.
#include "plain_product.h"

using enum Order;

int main() {
  const std::initializer_list<Size> sizes{{72, 68, 24}, {35, 19, 13}};
  test_product<Tiling{64, 64, 16, by_rows, by_rows}, float>("float", sizes);
  test_product<Tiling{48, 96, 8, by_columns, by_columns}, float>("float, by columns", sizes);
  test_product<Tiling{64, 64, 12, by_columns, by_rows}, __half>("half, short of an instruction", sizes);
  test_product<Tiling{1, 64, 64}, uint8_t, int8_t, int>("a row of bytes", {{2, 80, 96}, {1, 35, 77}});
  test_product<Tiling{64, 64, 8, by_rows, by_rows}, uint8_t, int8_t, int>("bytes, rows by rows", sizes);
  test_product<Tiling{10, 6, 12, by_columns, by_columns}, int8_t, int8_t, int>("a few bytes, by columns", sizes);
  return expect::finish("own_arithmetic");
}
