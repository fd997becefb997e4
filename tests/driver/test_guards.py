"""The output refuses a compilation that sees other macros or layouts than tile code did."""

import re
import subprocess

from tests.driver.support import NVCC, PROGRAMS, DriverTest

TOOLKIT = NVCC.parents[1] / "include"
HARMLESS = ["-DIN_HOST_CODE", "-DIN_A_HOST_METHOD", "-DHOST_VALUE=2", "-DIN_A_HELPER=1"]
AS_TRANSLATED = ["-DGIVEN=4", "-DDEFAULTED=64", "-DCOMBINE(a,b)=((a)+(b))"]
MISMATCHES = {
    "-DGIVEN=5": "GIVEN=4",
    "-DDEFAULTED=32": "DEFAULTED=64",
    "-DCOMBINE(a,b)=a*b": "COMBINE(a, b)=((a) + (b))",
    "-DCHOOSES_VALUE": "CHOOSES_VALUE undefined",
    "-DCHOOSES_TYPE": "CHOOSES_TYPE undefined",
    "-DREMOVED=6": "REMOVED undefined",
    "-DARGUMENT=4": "ARGUMENT=3",
    "-DSPECIALISES": "SPECIALISES undefined",
    "-DIN_A_HELPER=2": "(IN_A_HELPER > 1) false",
    "-DBESIDE_ARCHITECTURE": "BESIDE_ARCHITECTURE undefined",
    "-DADDS_A_KERNEL": "ADDS_A_KERNEL undefined",
    "-DADDS_A_LAUNCH": "ADDS_A_LAUNCH undefined",
    "-DNDEBUG": "NDEBUG undefined",
    "-Iother": "FROM_HEADER=7",
    "-fshort-enums": "4 bytes in ::Mode",
}
ARRANGEMENTS = """
struct Defaulted { Defaulted() = default; long a; char b; };
struct Deleted { Deleted() = default; Deleted(int) = delete; long a; char b; };
struct Copied { Copied() = default; Copied(const Copied&) = default; long a; char b; };
struct Destroyed { ~Destroyed() = default; long a; char b; };
struct Assigned { Assigned& operator=(const Assigned&) = default; long a; char b; };
struct Initialised { long a = 0; char b; };
struct Holder { Defaulted held; char b; };
struct alignas(16) Aligned { Aligned() = default; char b; };
template <class T> struct Pattern { Pattern() = default; T a; char b; };
struct Plain { long a; char b; };
template <class Base> struct Derived : Base { char c; };
template <class... Bases> __tile_global__ void take(Derived<Bases>...) {}
template <class... Bases> void start() { take<Bases...><<<1>>>(Derived<Bases>{}...); }
template void start<Defaulted, Deleted, Copied, Destroyed, Assigned, Initialised, Holder, Aligned,
                    Pattern<long>, Plain>();
"""


class Guards(DriverTest):
    def compile(self, *command):
        runtime = self.tile2cu("--include-dir").stdout.strip()
        flags = ["-std=c++20", f"-I{runtime}", f"-I{PROGRAMS / 'include'}"]
        result = subprocess.run([*command, *flags], cwd=self.folder, capture_output=True, text=True)
        return result.returncode, result.stderr

    def compile_for_cpu(self, compiler, *flags):
        emulator = ["-isystem", TOOLKIT, "-include", "tile2cu/emulator/prelude.h"]
        return self.compile(compiler, "-fsyntax-only", *emulator, *flags, "out.cpp")

    def translate(self, *options, **environment):
        source, folder = PROGRAMS / "guarded.cu", PROGRAMS / "include"
        self.tile2cu(source, f"-I{folder}", "-DGIVEN=4", *options, **environment)

    def test_each_mismatch_is_named(self):
        self.translate("--on=emulator", "-o", "out.cpp", CXX="g++")
        # The header is part of the output here, since its test of __CUDACC__ has to be kept.
        self.assertIn("#ifdef TILE2CU_CUDACC\n", (self.folder / "out.cpp").read_text())
        flags = {flag: message for flag, message in MISMATCHES.items() if flag != "-Iother"}
        status, errors = self.compile_for_cpu("g++", *flags, "-fpack-struct=2")
        self.assertNotEqual(status, 0)
        layouts = ["length at byte 4 of ::Head", "inner.second at byte 8 of Pair<char, double>"]
        for message in [*flags.values(), *layouts]:
            self.assertRegex(errors, "error: .*was translated with " + re.escape(message))
        lines = (PROGRAMS / "guarded.cu").read_text().splitlines()
        for line, message in ("#ifdef CHOOSES_TYPE", "CHOOSES_TYPE"), ("struct Head {", "Head"):
            self.assertRegex(
                errors, rf"guarded\.cu:{lines.index(line) + 1}:\d+: error: .*{message}"
            )

    def test_a_correct_build_passes_with_either_compiler(self):
        self.translate("--on=emulator", "-o", "out.cpp", CXX="g++")
        warnings = ["-Wall", "-Wextra", "-Wno-unknown-pragmas", "-Wno-unused"]
        self.assertEqual(self.compile_for_cpu("g++", *warnings), (0, ""))
        flags = [*warnings, *HARMLESS, *AS_TRANSLATED]
        self.assertEqual(self.compile_for_cpu("clang++-22", *flags), (0, ""))

    def test_nvcc(self):
        self.translate("-o", "out.cu")
        command = [NVCC, "-arch=compute_90a", "-c", "out.cu", "-Xcompiler=-Wall,-Wno-unused"]
        self.assertEqual(self.compile(*command, *HARMLESS), (0, ""))
        header = (PROGRAMS / "include/configuration.h").read_text()
        self.write("other/configuration.h", header.replace("7", "8"))
        _, errors = self.compile(*command, "-Iother", "-DGIVEN=5")
        for flag in "-Iother", "-DGIVEN=5":
            self.assertIn(f"was translated with {MISMATCHES[flag]}", errors)

    def test_a_program_without_such_macros_has_no_guards(self):
        source = "#define N 4\n#ifdef LOUD\nint x;\n#endif\n"
        self.write("a.cu", source + "__tile_global__ void put(int* out) { *out = N; }\n")
        self.assertNotRegex(self.tile2cu("a.cu").stdout, "guards.h|#error|EXPECT")

    def test_classes_are_laid_out_for_the_compiler_that_was_named(self):
        self.write("a.cu", ARRANGEMENTS)
        for compiler, other in ("g++", "clang++-22"), ("clang++-22", "g++"):
            self.tile2cu("a.cu", "--on=emulator", "-o", "out.cpp", CXX=compiler)
            self.assertEqual((self.folder / "out.cpp").read_text().count(", c, Derived<"), 10)
            self.assertEqual(self.compile_for_cpu(compiler), (0, ""))
            self.assertRegex(self.compile_for_cpu(other)[1], r"c at byte \d+ of Derived<Defaulted>")
