// Sorts and selections within a thread, across lanes and across warps, with lengths that need padding.
// The template arguments are the element, the axis, the order or the count, the warps, and the shape.
#include "orders.h"

int main() {
  test_sort<float, 0, kUp, 1, 1024>();
  test_sort<float, 0, kDown, 1, 2>();
  test_sort<float, 1, kUp, 1, 3, 1>();
  test_sort<float, 1, kDown, 2, 70, 13>();
  test_sort<float, 1, kUp, 3, 5, 150>();
  test_sort<float, 0, kDown, 5, 850>();
  test_sort<float, 0, kUp, 8, 300, 2>();
  test_sort<float, 1, kUp, 1, 3, 37, 5>();
  test_sort<float, 1, kUp, 1, 3, 1100>();

  test_pairs<float, 0, kUp, 4, 512>();
  test_pairs<float, 0, kDown, 1, 3>();
  test_pairs<float, 1, kDown, 1, 5, 1>();
  test_pairs<float, 0, kUp, 2, 45, 7>();
  test_pairs<float, 1, kDown, 7, 3, 333>();
  test_pairs<float, 2, kUp, 1, 3, 13, 6>();

  test_top<float, 0, 8, 1, 1024>();
  test_top<float, 1, 32, 2, 2, 1024>();
  test_top<float, 1, 1, 1, 3, 777>();
  test_top<float, 1, 1, 1, 40, 2>();
  test_top<float, 1, 3, 1, 33, 90>();
  test_top<float, 0, 5, 3, 130, 6>();
  test_top<float, 0, 6, 5, 3000>();
  test_top<float, 0, 100, 8, 2500>();
  test_top<float, 1, 20, 1, 2, 25, 3>();
  test_top<float, 1, 4, 2, 9, 16>();
  return check::pass("sorting shapes");
}
