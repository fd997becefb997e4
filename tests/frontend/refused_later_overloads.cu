// A lambda of map is copied to the end of the file. Where a later function might be called instead, it is refused.
#include <tile2cu/tile.h>

namespace tx = tile2cu;

namespace units {
struct Metres {
  int value;
};
enum Sign { kMinus };
__device__ int operator+(Metres a, double) { return a.value; }
__device__ int peek(const int& x) { return x; }
}  // namespace units
__device__ int measure(units::Metres, double) { return 1; }

__tile_global__ void later_operator() {
  tx::map([](int x) { return units::Metres{x} + x; }, 1);  // error: a later 'operator+' could be called
}
__tile_global__ void later_operator_on_enumeration() {
  tx::map([](units::Sign sign) { return -sign; }, units::kMinus);  // error: a later 'operator-' could be called
}
__tile_global__ void later_by_argument() {
  tx::map([](auto x) { return measure(units::Metres{}, 1) + x; }, 1);  // error: a later 'measure' could be called
}
__tile_global__ void later_without_const() {
  tx::map([](int x) { return units::peek(x); }, 1);  // error: a later 'peek' could be called
}
namespace units {
__device__ int operator+(Metres, int) { return 0; }
__device__ int operator-(Sign) { return 1; }
__device__ int measure(Metres, int) { return 2; }
__device__ int peek(int& x) { return ++x; }
}  // namespace units
