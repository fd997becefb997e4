"""Whatever nvcc compiles outside tile code passes through, and what it refuses is reported."""

from tests.driver.support import KERNEL, PROGRAMS, DriverTest

INTRINSICS = """#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <tile2cu/tile.h>
struct alignas(16) Wide { long first, second; };
__managed__ int total;
__device__ int copy(int x, float* f, int4* v, unsigned long* u, __half* h, Wide* w) {
  __stcs(v, __ldcs(v + 1)), __stcg(f, __ldca(f + 1)), __stwb(f + 2, 1.0), __stwt(u, __ldcg(u + 1));
  __stcs(h, __ldlu(h + 1)), atomicExch(w, atomicCAS(w, w[1], w[2]));
  assert(x >= 0);
  return __nv_atomic_fetch_add(&total, x, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE);
}
__global__ void __cluster_dims__(2) in_clusters() {
  cooperative_groups::this_cluster().sync();
  static_assert(std::is_same_v<decltype(__reduce_add_sync(~0u, -1)), int>);
}
__tile_global__ void in_a_map(float* f, int4* v, unsigned long* u, __half* h, Wide* w) {
  tile2cu::map([=](int x) { copy(x, f, v, u, h, w); }, tile2cu::arange<32>());
}
"""
ONLY_CLANG_REFUSES = "__device__ unsigned lane() { auto t = threadIdx; return t.x; }\n"


class OrdinaryCuda(DriverTest):
    def build(self, source):
        options = ["--shared", "-o", "a.so", "-Xnvcc", "-Werror=all-warnings"]
        self.assertEqual(self.tile2cu("build", source, *options).stderr, "")

    def test_intrinsics_that_clang_lacks_are_declared(self):
        self.write("a.cu", INTRINSICS)
        # Without nvcc to ask, every error of Clang counts.
        self.tile2cu("a.cu", CUDACXX="false")
        self.build("a.cu")

    def test_errors_that_only_clang_finds(self):
        source = PROGRAMS / "only_nvcc.cu"
        errors = self.tile2cu(source, status=1, CUDACXX="false").stderr
        self.assertGreaterEqual(errors.count("error:"), 5)
        self.build(source)

    def test_exports_beside_such_errors(self):
        self.write("a.cu", ONLY_CLANG_REFUSES + KERNEL + "void broken(Unknown) {}\n")
        self.assertIn("launch_put", self.tile2cu("a.cu", "--export=put", CUDACXX="true").stdout)
        for name in "missing", "broken":
            errors = self.tile2cu("a.cu", f"--export={name}", status=1, CUDACXX="true").stderr
            self.assertIn("error:", errors)

    def test_real_errors_are_reported_and_those_alone(self):
        self.write("host.h", "inline int f() {\n  return misspelt;\n}\n")
        source = '#include "host.h"\n' + ONLY_CLANG_REFUSES + KERNEL
        self.write("a.cu", source + "void g() {\n  int x = 1\n\n  f();\n}\n")
        errors = self.tile2cu("a.cu", "--on=emulator", status=1).stderr
        self.assertRegex(errors, r"host\.h:2:10: error: .*misspelt")
        self.assertRegex(errors, r"a\.cu:5:\d+: error: expected ';'")
        self.assertEqual(errors.count("error:"), 2)

    def test_an_error_that_only_nvcc_finds_then_has_the_programs_line(self):
        self.write("a.cu", ONLY_CLANG_REFUSES + KERNEL + "_BitInt(7) narrow;\n")
        self.assertRegex(self.tile2cu("a.cu").stderr, r"a\.cu:3:1: warning: nvcc refuses this")

    def test_tile_code_never_rests_on_what_clang_could_not_read(self):
        broken = (
            "template <class T> struct Box { T::type x = T::size; Box::Box(); static void f(); };\n"
        )
        sources = {
            "a call": ONLY_CLANG_REFUSES + "__tile_global__ void k(int* out) { *out = lane(); }\n",
            "an overload": (
                "__device__ int pick(long) { return 1; }\n"
                "__device__ int pick(decltype(auto{threadIdx}.x)) { return 2; }\n"
                "__tile_global__ void k(int* out) { *out = pick(1u); }\n"
            ),
            "a class": broken + "__tile_global__ void k() { Box<int>::f(); }\n",
        }
        for name, source in sources.items():
            with self.subTest(name):
                self.write("a.cu", source)
                # This nvcc agrees to everything.
                self.assertIn("error:", self.tile2cu("a.cu", status=1, CUDACXX="true").stderr)
