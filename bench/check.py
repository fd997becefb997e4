"""Run the field's plain settings at small sizes, without a GPU. It needs PyTorch and Triton."""

import argparse
import sys
from functools import partial

import tile2cu
from bench.harness.measure import summarise_error
from bench.harness.selection import add_only_option, select
from bench.tile.programs import PROGRAMS


def main() -> int:
    """Return 1 if any result is wrong."""
    parser = argparse.ArgumentParser(prog="python3 -m bench.check", description=__doc__)
    add_only_option(parser)
    parser.add_argument("--on", choices=("emulator", "reference"), default="emulator")
    parser.add_argument("--arch", default="sm_90a", help="the target that the emulator plays")
    options = parser.parse_args()
    names = [name for name in select(parser, options.only) if PROGRAMS[name].is_field]
    if not names:
        parser.error("only the field's workloads have a small size")
    load, failed = partial(tile2cu.load, exports="run", on=options.on, arch=options.arch), 0
    for name in names:
        program = PROGRAMS[name]
        try:
            case = program.make_case("cpu")
            library = load(program.source, options=program.flags(program.candidates[0]))
            with case.poisoned():
                library.run(*case.arguments)
            print(f"{name}: error {case.check(case.outputs):.1e}", flush=True)
        except Exception as error:
            print(f"{name} FAILED: {summarise_error(error)}", flush=True)
            failed += 1
    print(f"{len(names) - failed} of {len(names)} pass")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
