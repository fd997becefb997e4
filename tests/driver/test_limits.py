"""Programs at the limits of docs/language.md translate; those past one are told which."""

from tests.driver.support import DriverTest


def with_tile(rows, columns):
    return f"""#include <cuda_tile.h>
__tile_global__ void large(float* data, int n) {{
  ct::tensor_span span{{data, ct::extents{{n, n}}}};
  ct::partition_view tiles{{span, ct::shape<{rows}, {columns}>{{}}}};
  auto tile = ct::transpose(tiles.load_masked(0, 0));
  tiles.store_masked(ct::transpose(tile - ct::sum<1>(tile)), 0, 0);
}}
"""


def with_calls(depth):
    helpers = "".join(
        f"__tile__ int f{n + 1}(int x) {{ return f{n}(x); }}\n" for n in range(depth - 1)
    )
    kernel = f"__tile_global__ void deep(int* out) {{ *out = f{depth - 1}(*out); }}\n"
    return "__tile__ int f0(int x) { return x * 1234; }\n" + helpers + kernel


def with_unrolling(outer, inner, count=""):
    return f"""__tile_global__ void unrolled(int* out, int n) {{
#pragma unroll
  for (int i = 0; i < {outer}; ++i) {{
#pragma unroll {count}
    for (int j = 0; j < {inner}; ++j) out[j] += i;
  }}
}}
"""


# With less depth the pusher would never get to its signal.
DEEP_CHANNEL = """#include <tile2cu/tile.h>

namespace tx = tile2cu;
using Item = ct::tile<float, ct::shape<128, 128>>;

__tile_global__ void deep(tx::span<const float, 2> in, tx::span<float, 2> out) {
  tx::channel<Item, 4> items;
  tx::channel<int, 1> all_pushed;
  auto push = [&] {
    for (int i = 0; i < 4; ++i) items.push(tx::load_at<ct::shape<128, 128>>(in, 128 * i, 0));
    all_pushed.push(4);
  };
  auto pop = [&] {
    const int count = all_pushed.pop();
    for (int i = 0; i < count; ++i) tx::store_at(out, items.pop(), 128 * i, 0);
  };
  tx::specialize(tx::role<4>(push), tx::role<8>(pop));
}
"""


class Limits(DriverTest):
    def accepted(self, source):
        self.write("a.cu", source)
        return self.tile2cu("a.cu").stdout

    def refused(self, source, line, message):
        self.write("a.cu", source)
        errors = self.tile2cu("a.cu", status=1).stderr
        self.assertRegex(errors, rf"a\.cu:{line}:\d+: error: .*{message}")

    def test_tile_size(self):
        self.assertIn("__global__", self.accepted(with_tile(4096, 4096)))
        self.refused(with_tile(4096, 4097), r"\d", r"at most 2\^24 elements")

    def test_inlining_depth(self):
        self.assertIn("* 1234", self.accepted(with_calls(255)))
        self.refused(with_calls(256), 2, "limit of 256 levels of inlining")

    def test_unrolling(self):
        self.assertIn("#pragma unroll\n", self.accepted(with_unrolling(128, 128)))
        self.assertIn("#pragma unroll 4\n", self.accepted(with_unrolling(128, 10**9, 4)))
        self.refused(with_unrolling(128, 129), 5, "limit of 16384 copies")
        self.refused(with_unrolling(2, "n", 10**6), 5, "limit of 16384 copies")

    def test_long_chains_of_values_and_branches(self):
        # Each value is used twice: following its operands afresh would double the work each time.
        chain = "  x = x * x + x;\n  i = i * i + i;\n  p = p + i;\n" * 100
        branches = "".join(f"  if (n == {k}) n = out[{k}]; else\n" for k in range(200))
        source = f"""#include <cuda_tile.h>
__tile_global__ void chained(int* out, int n) {{
  auto i = ct::iota<ct::tile<int, ct::shape<64>>>();
  auto p = out + i;
  auto x = ct::load(p);
{chain}{branches}  n = 4321;
  ct::store(p, x + n);
}}
"""
        output = self.accepted(source)
        self.assertIn("4321", output)
        self.assertLess(len(output), 2_000_000)

    def test_a_channel_keeps_the_depth_that_the_program_needs(self):
        self.write("a.cu", DEEP_CHANNEL)
        self.assertRegex(self.tile2cu("a.cu", status=1).stderr, r"a.cu:7:3: error: a block needs")
