"""Options, exit statuses, and what happens to files."""

import json
import os
import signal
import subprocess

from tests.driver.support import KERNEL, TILE2CU, DriverTest


class WrongCalls(DriverTest):
    def test_each_is_named_and_exits_2(self):
        self.write("a.cu", KERNEL)
        os.symlink("a.cu", self.folder / "link.cu")
        calls = {
            "": "no input file",
            "a.cu b.cu": "one input file",
            "a.cu --fast": "unknown option '--fast'",
            "a.cu -o": "-o needs a value",
            "a.cu --arch sm_80,sm_70": "unknown architecture 'sm_70'",
            "a.cu --on=cpu": "gpu, emulator or reference",
            "a.cu --dump-ir=nothing": "unknown pass 'nothing'",
            "a.cu -MD": "-MD needs -o",
            "a.cu -lm": "is for tile2cu build",
            "a.cu -- x": "for tile2cu run",
            "build a.cu": "needs -o",
            "run a.cu --shared": "for tile2cu build",
            "run a.cu --seed -1": "--seed takes a number",
            "a.cu -o a.cu": "would overwrite the input",
            "a.cu -o link.cu": "would overwrite the input",
            "a.cu -o b.cu -MF ./b.cu": "name the same file",
        }
        for call, message in calls.items():
            with self.subTest(call):
                result = self.tile2cu(*call.split(), status=2)
                self.assertIn(message, result.stderr)
                self.assertEqual(result.stdout, "")
        self.assertEqual((self.folder / "a.cu").read_text(), KERNEL)
        self.assertEqual(self.files(), ["a.cu", "link.cu"])

    def test_help_and_version(self):
        self.assertIn("tile2cu run FILE", self.tile2cu("--help").stdout)
        self.assertRegex(self.tile2cu("--version").stdout, r"^tile2cu \d+\.\d+\.\d+")

    def test_an_included_file_is_not_overwritten(self):
        self.write("kernel.h", KERNEL)
        self.write("a.cu", '#include "kernel.h"\n')
        self.assertIn("would overwrite", self.tile2cu("a.cu", "-o", "kernel.h", status=2).stderr)
        self.assertEqual((self.folder / "kernel.h").read_text(), KERNEL)


class BadInput(DriverTest):
    def test_missing_files_and_tools(self):
        self.write("a.cu", KERNEL)
        self.write("toolkit/include/cuda_runtime.h", "")
        bare = {
            "PATH": "/nowhere",
            "CXX": "",
            "CUDACXX": "",
            "CUDA_HOME": str(self.folder / "toolkit"),
        }
        calls = [
            ("b.cu", {}, "cannot read 'b.cu': No such file"),
            (".", {}, "not a regular file"),
            ("a.cu -o nowhere/b.cu", {}, "cannot write 'nowhere/b.cu'"),
            ("a.cu -o toolkit", {}, "Is a directory"),
            ("a.cu -p toolkit", {}, "cannot read 'toolkit/compile_commands.json'"),
            ("a.cu", {"CUDA_HOME": "/nowhere"}, "install CUDA Toolkit 13"),
            ("build a.cu -o a", bare, "cannot find nvcc"),
            ("run a.cu --on reference", bare, "cannot find a C++ compiler"),
            ("run a.cu --on emulator", {"CXX": "no-such-compiler"}, "which CXX names"),
            ("run a.cu --on gpu", {"CUDA_VISIBLE_DEVICES": ""}, "found no GPU"),
        ]
        for call, environment, message in calls:
            with self.subTest(call):
                self.assertIn(message, self.tile2cu(*call.split(), status=1, **environment).stderr)
        self.assertEqual(self.files(), ["a.cu", "toolkit/include/cuda_runtime.h"])

    def expect_errors(self, source, errors, *options):
        self.write("a.cu", source)
        self.write("out.cu", "as it was")
        result = self.tile2cu("a.cu", "-o", "out.cu", "-MD", *options, status=1)
        for line, message in errors.items():
            self.assertRegex(result.stderr, rf"a\.cu:{line}:\d+: error: .*{message}")
            self.assertIn(source.splitlines()[line - 1], result.stderr)
        self.assertEqual((self.folder / "out.cu").read_text(), "as it was")
        self.assertEqual(self.files(), ["a.cu", "out.cu"])
        return result.stderr

    def test_syntax(self):
        source = (
            "int x = ;\n[[cutile::hint(0, occupancy)]] __tile_global__ void hinted() {}\n"
            + KERNEL
            + "void f() { put<<<1>>>(1, 2); }\n"
        )
        self.expect_errors(
            source, {1: "expected expression", 2: "a hint has the form", 4: "too many arguments"}
        )

    def test_misuse_of_the_language_is_reported_at_the_programs_line(self):
        source = (
            "#include <cuda_tile.h>\n"
            "template <int N> using Row = ct::tile<float, ct::shape<N>>;\n"
            "template <int N> __tile__ auto widen(Row<8> row) { return row + Row<N>{}; }\n"
            "__tile_global__ void mismatched() { widen<16>({}); }\n"
            "__tile_global__ void narrowed() { Row<8>{} * 0.5; }\n"
        )
        errors = self.expect_errors(source, {3: "do not broadcast", 5: "would be narrowed"})
        self.assertRegex(errors, r"a\.cu:4:\d+: note: in instantiation of .*'widen<16>'")
        self.assertNotIn("runtime/include", errors)

    def test_a_file_in_utf_16(self):
        self.write("a.cu", KERNEL.encode("utf-16"))
        self.assertRegex(self.tile2cu("a.cu", status=1).stderr, "UTF-16 .* in 'a.cu'")

    def test_an_unsupported_construct(self):
        source = '__tile_global__ void jump() {\n  asm("trap;");\n}\n'
        self.expect_errors(source, {2: "tile code"})

    def test_what_a_kernel_cannot_be(self):
        source = (
            "__tile_global__ void __launch_bounds__(64) bounded() {}\n"
            "struct S { static __tile_global__ void member() {} };\n"
            "struct F { friend __tile_global__ void befriended(F*) {} };\n"
            "template <template <int> class T> __tile_global__ void sized() {}\n"
        )
        self.expect_errors(
            source, {1: "cutile::hint", 2: "class member", 3: "as a friend", 4: "only types"}
        )

    def test_what_host_code_cannot_do(self):
        source = (
            "template <class T> __tile_global__ void typed() {}\n"
            "void f() { struct Local {}; typed<Local><<<1>>>(); }\n"
            "void g() { typed<int>(); }\n"
        )
        self.expect_errors(source, {2: "cannot be spelled", 3: "must launch"})

    def test_strict_defines_its_macro_and_refuses_a_call(self):
        source = KERNEL + "#ifdef TILE2CU_STRICT\n__tile__ void f(int* p) { put(p); }\n#endif\n"
        self.expect_errors(source, {3: "not configured"}, "--strict")

    def test_a_failed_build_keeps_the_old_program(self):
        self.write("a.cu", "void missing();\nint main() { missing(); }\n")
        self.write("program", "as it was")
        result = self.tile2cu("build", "a.cu", "-o", "program", "--on", "reference", status=1)
        self.assertIn("undefined", result.stderr)
        self.assertEqual((self.folder / "program").read_text(), "as it was")


class InternalFaults(DriverTest):
    def test_a_signal_names_the_pass_and_exits_70(self):
        pipe = self.folder / "pipe.h"
        os.mkfifo(pipe)
        self.write("a.cu", '#include "pipe.h"\n')
        command = [TILE2CU, "a.cu", "-o", "out.cu"]
        process = subprocess.Popen(command, cwd=self.folder, stderr=subprocess.PIPE, text=True)
        # Opening the pipe waits for the parser to come to it.
        with pipe.open("w"):
            process.send_signal(signal.SIGSEGV)
            errors = process.communicate()[1]
        self.assertEqual(process.returncode, 70)
        self.assertRegex(errors, r"(?s)internal error: Segmentation fault.*in pass 'frontend'")
        self.assertEqual(self.files(), ["a.cu"])


class Options(DriverTest):
    def test_database_dependencies_and_dump(self):
        header = self.write("my headers/value.h", "#define VALUE (TENS * 10 + ONES)\n")
        source = self.write(
            "a.cu", "#include <value.h>\n__tile_global__ void put(int* out) { *out = VALUE; }\n"
        )
        self.write("build/flags.rsp", '-I"../my headers"')
        command = "nvcc -forward-unknown-to-host-compiler --options-file flags.rsp "
        command += "--define-macro TENS=123 -Xcompiler -DTENS=0 "
        command += "--generate-code=arch=compute_80,code=[sm_80] -std=c++20 -x cu -c ../a.cu"
        entry = {"directory": str(self.folder / "build"), "file": str(source), "command": command}
        self.write("build/compile_commands.json", json.dumps([entry]))
        result = self.tile2cu(
            "a.cu", "-p", "build", "-D", "ONES=4", "-o", "out.cu", "-MD", "--dump-ir=frontend"
        )
        self.assertIn("1234", result.stdout)
        output = (self.folder / "out.cu").read_text()
        self.assertRegex(output, r"(?s)#define ONES 4\n.*#define TENS 123\n")
        rule = (self.folder / "out.cu.d").read_text()
        self.assertTrue(rule.startswith("out.cu:"))
        self.assertIn(str(header.resolve()).replace(" ", "\\ "), rule)

    def test_run_passes_arguments_and_status_and_leaves_nothing(self):
        self.write(
            "a b.cu",
            "#include <cstdio>\n"
            'int main(int, char** argv) { printf("%s %s", argv[1], __FILE__); return 42; }',
        )
        environment = {"CUDA_VISIBLE_DEVICES": "", "TMPDIR": str(self.folder)}
        result = self.tile2cu(
            "run", "a b.cu", "-lm", "--seed=3", "--", "--help", status=42, **environment
        )
        self.assertEqual(result.stdout, "--help a b.cu")
        self.assertIn("running on the emulator", result.stderr)
        self.assertEqual(os.listdir(self.folder), ["a b.cu"])

    def test_a_shared_library_for_two_gpus(self):
        self.write("a.cu", KERNEL + 'extern "C" void start(int* out) { put<<<1>>>(out); }\n')
        options = [
            "--shared",
            "--arch",
            "sm_90a,sm_80",
            "-Xnvcc",
            "-Werror=all-warnings",
            "-Xnvcc",
            "--no-compress",
        ]
        self.assertEqual(self.tile2cu("build", "a.cu", "-o", "a.so", *options).stderr, "")
        library = (self.folder / "a.so").read_bytes()
        for text in b"-arch sm_90a", b"-arch sm_80", b".target sm_80":
            self.assertTrue(text in library, text)
