"""What launchers and their kernels cost, and what they link to."""

import json
import re

from tests.launch.support import NVCC, PRELUDE, LaunchTest

BARRIERS = (
    PRELUDE
    + """
__device__ void reverse(int* data, int thread, int threads) {
  const int value = data[threads - 1 - thread];
  tx::sync_threads();
  data[thread] = value;
}
__tile_global__ void whole(int* data) {
  tx::per_thread<64>([=](int thread) { reverse(data, thread, 64); });
}
__tile_global__ void part(int* data) {
  tx::per_thread<32>([=](int thread) { reverse(data, thread, 32); });
  tx::per_thread<64>([=](int thread) { reverse(data, thread, 64); });
}
__tile_global__ void roles(int* data) {
  const auto in = [](int* own) {
    return [=] { tx::per_thread<32>([=](int thread) { reverse(own, thread, 32); }); };
  };
  tx::specialize(tx::role<1>(in(data)), tx::role<1>(in(data + 32)));
}
__tile_global__ void two_barriers(int* data) {
  tx::specialize(tx::role<2>([=] {
    const auto at = ct::iota<ct::tile<int, ct::shape<64>>>();
    ct::store(data + at, ct::load(data + 63 - at));
  }));
}
"""
)


def rows(statements):
    """A kernel whose row pitch `statements` compute."""
    return f"""{PRELUDE}
    __tile_global__ void rows(const float* in, float* out, int pitch) {{
      auto row = tx::arange<8, 0, 2>();
      auto column = tx::arange<128, 1, 2>();
      {statements}
      ct::store(out + row * 128 + column, ct::load(in + row * pitch + column));
    }}"""


class Output(LaunchTest):
    def test_each_file_keeps_its_default_stream(self):
        source = """static __tile_global__ void put(int* out) { *out = 1; }
        void start(int* out) {
          void* arguments[] = {&out};
          const cudaLaunchConfig_t config{1, 1};
          put<<<1, 1>>>(out);
          (&put)<<<1, 1>>>(out);
          cudaLaunchKernel(put, 1, 1, arguments);
          cudaLaunchKernelEx(&config, put, out);
        }"""
        workspace = "void reserve() { const tile2cu::runtime::Workspace<int> room(1, nullptr); }"
        self.write("out.cu", self.translate(source) + workspace)
        functions = {}
        for kind in ("legacy", "per-thread"):
            self.nvcc("-arch=compute_90a", f"--default-stream={kind}", "-c", "-o", "out.o")
            listing = self.call("objdump", "--disassemble", "--reloc", "out.o")
            shared = re.findall(r"^\w+ W (_ZZ?N7tile2cu\w+)", self.call("nm", "out.o"), re.M)
            bodies = dict(re.findall(r"^\w+ <(\w+)>:\n(.*?)\n\n", listing + "\n", re.M | re.S))
            functions[kind] = {name: bodies[name] for name in shared if name in bodies}
        self.assertIn("cudaLaunchKernelExC_ptsz", "".join(functions["per-thread"].values()))
        # The linker keeps one function of each name. Graphs' memory has streams of its own.
        differing = {
            name
            for name, body in functions["legacy"].items()
            if functions["per-thread"].get(name, body) != body
        }
        self.assertEqual({name for name in differing if "GraphMemories" not in name}, set())

    def test_sync_threads_takes_no_barrier_and_explain_counts_them(self):
        self.write("in.cu", BARRIERS)
        report = json.loads(self.tile2cu("explain", "in.cu", "--json", "--arch=sm_120").stdout)
        found = {each["name"]: each["variants"][0]["resources"] for each in report["kernels"]}
        for name in ("whole", "part", "roles"):
            self.assertEqual((found[name]["barriers"], found[name]["resident_blocks"]), (1, 24))
        limited = found["two_barriers"]
        self.assertEqual((limited["resident_blocks"], limited["limited_by"]), (12, ["barriers"]))

    def test_buffers_stay_aligned_with_separable_compilation(self):
        self.translate(BARRIERS)
        self.nvcc("-arch=sm_90a", "-rdc=true", "-cubin", "-o", "out.cubin")
        log = self.call(NVCC, "-arch=sm_90a", "-dlink", "-cubin", "-Xnvlink=-v", "out.cubin")
        starts = {int(each) for each in re.findall(r"(\d+) bytes smem", log)}
        self.assertGreater(max(starts), 0)
        self.assertEqual({start % 1024 for start in starts}, {0})

    def launcher(self, source):
        return self.translate(source).partition("static void launch(")[2]

    def test_the_launcher_grows_with_the_source(self):
        for step in ("pitch = 1 << (32 - __clz(pitch - 1));", "pitch ^= pitch >> 3;"):
            short, long = (len(self.launcher(rows(step * count))) for count in (10, 40))
            self.assertLess(long, 5 * short)
            self.assertIn("% 4 == 0", self.launcher(rows(step)))

    def test_many_checks_share_their_parts(self):
        step = "pitch ^= pitch >> 3; ct::store(out + row * pitch + column, 1.0f);\n"
        short, long = (self.launcher(rows(step * count)) for count in (15, 60))
        self.assertGreaterEqual(long.count("% 4 == 0"), 60)
        self.assertLess(len(long), 6 * len(short))
        self.nvcc("-arch=compute_90a", "-ptx", "-o", "out.ptx")
