"""The program's names and text never change what generated code means."""

import re
import string

from tests.driver.support import PROGRAMS, DriverTest

TEMPLATE = (PROGRAMS / "many_features.cu").read_text()
KEYWORDS = """auto bool break char const constexpr continue defined do double else endif false float
for if include inline int long namespace nullptr pragma reinterpret_cast return short sizeof
static static_assert static_cast struct true typedef union unsigned using void while"""
ARCHITECTURES = "sm_90a,sm_80"


def words_in(code):
    return set(re.findall(r"\b[A-Za-z]\w*", re.sub(r'//.*|".*?"', "", code)))


class Collisions(DriverTest):
    """Each test gives another role to every word that the translation adds to a program."""

    def setUp(self):
        super().setUp()
        self.flags = [f"-I{PROGRAMS}", "--arch", ARCHITECTURES]
        self.write("a.cu", TEMPLATE)
        text = self.tile2cu("a.cu", "-DLINKS=0", "--on", "emulator", *self.flags).stdout
        self.code = text
        standard = {
            word for word in words_in(text) if re.match(r"tile2cu|U?INT\d+_|NAN$|INF", word)
        }
        self.words = sorted(words_in(text) - words_in(TEMPLATE) - set(KEYWORDS.split()) - standard)
        self.assertLessEqual({"lane", "shared", "wgmma", "Kernel", "configure"}, set(self.words))

    def check(self, source, links=0, *flags):
        self.write("a.cu", source)
        run = ["run", "a.cu", "--on", "emulator", f"-DLINKS={links}", *self.flags, *flags]
        self.assertEqual(self.tile2cu(*run).stdout, "passed\n")

    def test_variables(self):
        names = ["chain", *self.words]
        lines = [
            f"const int {new} = {old} + 1;" for old, new in zip(names, self.words, strict=False)
        ]
        # A second use keeps each variable in the output.
        lines += [f"if ({name} < 0) ct::store(total, {name});" for name in self.words]
        variables = "\n".join([*lines, f"chain = {names[-1]};"])
        self.check(TEMPLATE.replace("// VARIABLES", variables), len(self.words))

    def test_macros_of_the_program_of_system_headers_and_of_the_command_line(self):
        macros = [f"#undef {word}\n#define {word} @\n" for word in self.words if word != "shared"]
        self.write("system/macros.h", "#pragma GCC system_header\n" + "".join(macros[::2]))
        declarations = "#include <macros.h>\n" + "".join(macros[1::2])
        letters = [f"-D{letter}=@" for letter in string.ascii_uppercase]
        # The toolkit spells __shared__ with this word.
        source = TEMPLATE.replace("// DECLARATIONS", declarations) + "#define shared @\n"
        self.check(source, 0, "-Isystem", *letters)

    def test_functions_that_would_win_overload_resolution(self):
        called = set(re.findall(r"(?<![.\w])([a-z]\w*)[(<]", self.code)) & set(self.words)
        rivals = "".join(
            f"template <auto..., class... Any> void {name}(Any&&...) = delete;\n"
            f"template <class, class... Any> void {name}(Any&&...) = delete;\n"
            f"void {name}(__half, __half, int = 0) = delete;\n"
            for name in sorted(called)
            if not name.endswith("_t") and name != "dim3"
        )
        self.check(TEMPLATE.replace("// DECLARATIONS", rivals))


class OddText(DriverTest):
    SOURCE = r"""#include <cuda_tile.h>
#include "expect.h"
#define TWICE(x) ((x) + \
                  (x))
__tile__ int ähnlich(int value) { return value; }
__tile_global__ void größe(int* 出力, int π) {
  int \u00e9té = π /* */ * sizeof("*/ /* \\") + \
    TWICE(π);  // a comment that goes on \
    *出力 = -1;
  int lo\
ng_name = été + sizeof(R"(
#error in a string \
)");
  int a$ = long_name + sizeof("a string long enough that its quotation is broken across lines,"
    " with \\ \\ \\ \\ \\ \\ \\ \\ \\ \\ \\ \\ \\ end");
  *出力 = ähnlich(a$);
}
int main() {
  int* cell = new_cell();
  größe<<<1>>>(cell, 3);
  expect_cell("size", cell, 3 * 8 + 6 + 23 + 99);
  return finish();
}
"""

    def test_names_and_quoted_source(self):
        name = "a folder/it's ä $name.cu"
        self.write(name, self.SOURCE)
        for machine in "reference", "emulator":
            result = self.tile2cu("run", name, f"-I{PROGRAMS}", "--on", machine)
            self.assertEqual(result.stdout, "passed\n")
        self.tile2cu("build", name, f"-I{PROGRAMS}", "-o", "a folder/for the GPU")
        quotations = re.findall(r"// \d+: .*", self.tile2cu(name, f"-I{PROGRAMS}").stdout)
        self.assertTrue(any('"*/ /* ' in line for line in quotations), quotations)
