"""Rewrite a kernel in ways that keep its meaning, and check that its schedule stays."""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.forms.bases import BASES, Base
from tests.forms.rewrites import FORMS, PROLOGUE, UNRELATED, kernel, suits
from tests.forms.signature import differences, fastest_variants, signature


def program(base: Base, forms: list[str]) -> str:
    return PROLOGUE + "".join(kernel(base, form) for form in dict.fromkeys(["plain", *forms]))


def check(base: Base, forms: list[str]) -> int:
    text = program(base, forms)
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, f"{base.name}.cu")
        source.write_text(text)
        variants = fastest_variants(source)
    unrelated = {number for number, line in enumerate(text.splitlines(), 1) if UNRELATED in line}
    plain, changed = signature(variants["plain"]), 0
    # Forms that are all slow alike must not pass.
    lacking = [fact for fact in base.needs if not any(fact in other for other in plain)]
    if lacking:
        print(f"{base.name} lacks {lacking} in:", *sorted(plain), sep="\n  ")
    for form in forms:
        if found := differences(plain, signature(variants[form], unrelated)):
            print(f"{base.name} as {form}:", *found, sep="\n  ")
            changed += 1
    print(f"{base.name}: {len(forms) - changed} of {len(forms)} forms keep the schedule")
    return int(bool(changed or lacking))


def main() -> int:
    bases = {base.name: base for base in BASES}
    parser = argparse.ArgumentParser(prog="python3 -m tests.forms", description=__doc__)
    parser.add_argument("base", choices=bases)
    parser.add_argument("forms", nargs="*", metavar="FORM", help=", ".join(FORMS))
    parser.add_argument("--show", action="store_true", help="only print the program")
    options = parser.parse_args()
    base = bases[options.base]
    suitable = [name for name, form in FORMS.items() if name != "plain" and suits(base, form)]
    if not set(options.forms) <= set(suitable):
        parser.error(f"{base.name} has the forms {', '.join(suitable)}")
    forms = options.forms or list(suitable)
    if options.show:
        print(program(base, forms), end="")
        return 0
    return check(base, forms)


if __name__ == "__main__":
    sys.exit(main())
