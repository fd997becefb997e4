"""A flag means to the translation what it means to the compiler, whichever way it arrives."""

import json
import shlex
import subprocess

from tests.driver.support import KERNEL, NVCC, DriverTest

NVCC_FLAGS = r"""
-D SEPARATE=4 -DFIRST=1,SECOND=2 '-DLIST=4\,8' '-DTEXT="a,b"' --define-macro=LONG=3 -DGONE -UGONE
-Xcompiler -DHOST=1,-DBEATEN=1 -DBEATEN=2 -Xcompiler='-DSPACED=1 -DALSO=1' -Xptxas -dlcm=cg
-isystem system -I own -Xcompiler -Iearly -include first.h --options-file more.txt -std=c++17
-rdc=true --extended-lambda --default-stream per-thread -Xcompiler -ffast-math -O2
"""
NVCC_FACTS = """
#include <where.h>
#include <early.h>
#define SECOND_OF(a, b) b
#define APPLY(f, ...) f(__VA_ARGS__)
#if !(SEPARATE == 4 && FIRST + SECOND == 3 && APPLY(SECOND_OF, LIST) == 8 && defined(TEXT))
#error lists
#elif !(LONG == 3 && !defined(GONE) && HOST && BEATEN == 2 && SPACED && ALSO && FROM_FILE)
#error definitions
#elif !(WHERE == 1 && EARLY == 1 && INCLUDED_FIRST)
#error headers
#elif !(__NVCC__ && __CUDACC_RDC__ && __CUDACC_EXTENDED_LAMBDA__ && __FAST_MATH__ && __OPTIMIZE__)
#error modes
#elif !CUDA_API_PER_THREAD_DEFAULT_STREAM || defined(__clang__) || defined(__CUDA__)
#error identity
#elif __GNUC__ < 10
#error version
#endif
"""
HOST_FLAGS = """
-Wp,-DFIRST=1,-DSECOND=2 -DLIST=4,8 -Xpreprocessor -DPASSED -isystem own -Isystem -Iown
-iquote early -idirafter last @more.txt -include first.h -funsigned-char -fopenmp -std=gnu++20
"""
HOST_FACTS = """
#include <where.h>
#include <last.h>
#include "early.h"
#if !IS_CLANG
#include <omp.h>
#endif
#if !(FIRST + SECOND == 3 && defined(LIST) && PASSED && FROM_FILE && INCLUDED_FIRST)
#error definitions
#elif !(WHERE == 2 && EARLY == 1)
#error headers
#elif !defined(_OPENMP) || defined(__STRICT_ANSI__) || defined(__NVCC__)
#error modes
#elif IS_CLANG != defined(__clang__)
#error identity
#endif
static_assert(char(-1) > 0);
"""


class Flags(DriverTest):
    def setUp(self):
        super().setUp()
        self.write("own/where.h", "#define WHERE 1\n")
        self.write("system/where.h", "#define WHERE 2\n")
        self.write("early/early.h", "#define EARLY 1\n")
        self.write("own/early.h", "#define EARLY 2\n")
        self.write("last/last.h", "")
        self.write("first.h", "#ifdef __GNUC__\n#define INCLUDED_FIRST (__GNUC__ > 3)\n#endif\n")
        self.write("more.txt", "-DFROM_FILE")

    def record(self, *command):
        """The compiler itself is asked first."""
        subprocess.run([*command, "-E", "a.cu"], cwd=self.folder, check=True, capture_output=True)
        entry = {"directory": str(self.folder), "file": "a.cu", "arguments": [*map(str, command)]}
        self.write("compile_commands.json", json.dumps([entry]))

    def test_a_recorded_command_of_nvcc_and_the_same_flags_one_by_one(self):
        self.write("a.cu", NVCC_FACTS + KERNEL)
        flags = shlex.split(NVCC_FLAGS)
        self.record(NVCC, *flags)
        self.assertEqual(self.tile2cu("a.cu", "-p", ".").stderr, "")
        self.tile2cu("a.cu", *(word for flag in flags for word in ("-Xnvcc", flag)))
        warning = self.tile2cu("explain", "a.cu", "--no-ptxas", "-p", ".", status=1).stderr
        self.assertRegex(warning, "warning: .*-Xnvcc.*-dc --extended-lambda -ffast-math\n")

    def test_a_recorded_command_of_a_host_compiler(self):
        self.write("a.cu", HOST_FACTS + KERNEL)
        for compiler, is_clang in ("g++", 0), ("clang++-22", 1):
            self.record(compiler, *shlex.split(HOST_FLAGS), f"-DIS_CLANG={is_clang}", "-x", "c++")
            self.tile2cu("a.cu", "-p", ".", "--on=emulator")

    def test_the_host_compiler_and_the_environment_of_nvcc(self):
        self.write("a.cu", "#if !(__clang__ && __NVCC__ && APPENDED)\n#error differs\n#endif\n")
        self.tile2cu("a.cu", "-Xnvcc", "-ccbin=clang++-22", NVCC_APPEND_FLAGS="-DAPPENDED")

    def test_a_macro_reaches_nvcc_as_it_was_given(self):
        text = r'"a, \"b\" \\ $HOME `c`\n"'
        source = f"""#include <string_view>
constexpr int kLengths[] = {{LENGTHS}};
static_assert(sizeof kLengths == 8 && ADD(1, 2) == 3 && std::string_view(TEXT) == {text});
__tile_global__ void put(int* out) {{ *out = kLengths[kOnce] + ADD(PASSED, sizeof TEXT); }}
"""
        self.write("a.cu", source)
        self.write("once.h", "constexpr int kOnce = 1;\n")
        macros = ["-Xnvcc", "--pre-include=once.h"]
        macros += ["-DLENGTHS=4,8", "-DADD(a,b)=a+b", f"-DTEXT={text}", "-Xnvcc", "-DPASSED=1"]
        self.assertEqual(
            self.tile2cu("build", "a.cu", "--shared", "-o", "a.so", *macros).stderr, ""
        )

    def test_on_the_cpu_the_other_flags_of_nvcc_get_a_warning(self):
        self.write("a.cu", "static_assert(PASSED);\n")
        options = ["a.cu", "--on=emulator", "-Xnvcc", "-DPASSED"]
        self.assertEqual(self.tile2cu(*options).stderr, "")
        errors = self.tile2cu(*options, "-Xnvcc", "-lineinfo").stderr
        self.assertRegex(errors, "warning: .*not used.*-lineinfo")

    def test_a_seed_for_the_gpu_gets_a_warning(self):
        self.write("a.cu", "#error no need to go on\n")
        errors = self.tile2cu("build", "a.cu", "-o", "a", "--seed=1", status=1).stderr
        self.assertIn("warning: --seed", errors)

    def test_a_definition_that_beats_an_option_gets_a_warning(self):
        best = {"macros": {"TUNED": "32"}, "hints": {}}
        tuning = {"format": "tile2cu-tuning", "version": 1, "arch": "sm_90a", "best": best}
        self.write("tuning.json", json.dumps(tuning))
        source = "#define TUNED 64\n#undef GIVEN\n#define GIVEN 2\n#define SAME 3\n"
        self.write("a.cu", source + "#ifndef KEPT\n#define KEPT 1\n#endif\n" + KERNEL)
        result = self.tile2cu("a.cu", "--tuning=tuning.json", "-DGIVEN=1", "-DSAME=3", "-DKEPT=2")
        self.assertRegex(result.stderr, r"a\.cu:1:9: warning: .* overrides .*'TUNED'")
        self.assertRegex(result.stderr, r"a\.cu:3:9: warning: .* overrides .*'GIVEN'")
        self.assertEqual(result.stderr.count("warning:"), 2)

    def test_every_architecture_that_nvcc_knows(self):
        listed = subprocess.check_output([NVCC, "--list-gpu-code"], text=True).split()
        names = [name for name in listed if int(name[3:]) >= 80] + ["sm_90a"]
        names += [name + kind for name in listed if int(name[3:]) >= 100 for kind in "af"]
        self.write("a.cu", "#ifdef __CUDA_ARCH_FAMILY_SPECIFIC__\n#error specific\n#endif\n")
        for name in "sm_103f", "sm_121a":
            self.assertIn("specific", self.tile2cu("a.cu", "--arch", name, status=1).stderr)
        self.write("a.cu", KERNEL)
        self.tile2cu("a.cu", "--arch", ",".join(names))
        options = ["--shared", "-Xnvcc", "--no-compress", "--arch", "sm_88,sm_103f,sm_110a"]
        self.tile2cu("build", "a.cu", "-o", "a.so", *options)
        library = (self.folder / "a.so").read_bytes()
        for name in b"sm_88", b"sm_103f", b"sm_110a":
            self.assertTrue(b"-arch " + name in library, name)
            self.assertEqual(b".target " + name in library, not name.endswith(b"a"), name)
