"""Delete each barrier, wait and fence of generated code in turn; the emulator must tell."""

import argparse
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tests.emulated import ROOT, Outcome, Tools, emulate

GENERATED = "namespace tile2cu::runtime {\n"
SYNCHRONISATION = re.compile(
    r"\b(sync_\w+|fence_\w+|\w+_fence|\w+_wait<\d+>|shared\.[^ ;]+\]\.wait"
    r"|tensor_(?:commit|wait|fence)[\w<>]*|products\w*\.(?:open|commit|wait<\d+>))\([^;]*\)(?=;)"
)
KERNEL = re.compile(r"__global__[^{;]*?\bvoid\s+(\w+)\(")
FAST_LAUNCH = re.compile(r"return start_kernel<\w+_fast\b")
# The last of three arguments is the size of a cluster.
RESIDENT_BLOCKS = re.compile(r"resident_blocks<[\w<>]+>\(\d+,\s*(?:\w+\(\w+\)|0)(?:,\s*(\d+))?\)")
REPORT = re.compile(r"^(\S*?):\d+: error: (.+?)(, in thread|:|$)", re.MULTILINE)
# Each timing of asynchronous work, with the warps in turn and shuffled.
SEEDS = (0, 1, 2, 3, 4, 5)
WANTED_SHARE = 0.95
# Programs that run the example of their name, and then its kernels on other arguments.
MORE_INPUTS = Path(__file__).with_name("more_inputs")


@dataclass
class Site:
    number: int
    kernel: str
    text: str

    def label(self, arch: str) -> str:
        return f"{self.kernel} {arch}: {self.text}"


def mutate(translation: str) -> tuple[str, list[Site]]:
    """Puts each site under a switch. One cluster walks a persistent kernel's whole grid."""
    program, marker, generated = translation.partition(GENERATED)
    sites = []

    def switched(match: re.Match) -> str:
        kernel = KERNEL.findall(generated, 0, match.start())[-1]
        comment = generated[match.end() + 1 :].partition("\n")[0].strip()
        sites.append(Site(len(sites) + 1, kernel, f"{match[0]} {comment}".strip()))
        return f"mutation::keeps<{len(sites)}>() ? {match[0]} : void()"

    mutated = SYNCHRONISATION.sub(switched, generated)
    mutated = FAST_LAUNCH.sub(r"if (!mutation::kSkipsFastVariants) \g<0>", mutated)
    return program + marker + RESIDENT_BLOCKS.sub(lambda match: match[1] or "1", mutated), sites


def succeed(outcome: Outcome) -> Outcome:
    if outcome.status:
        sys.exit(f"the program fails before any mutation:\n{outcome.output}{outcome.errors}")
    return outcome


def verdicts(
    tools: Tools, folder: Path, source: Path, arch: str, only: str
) -> Iterator[tuple[Site, str]]:
    """What the emulator reports without each site; nothing if it goes unnoticed."""
    mutant, program = folder / f"{source.stem}.{arch}.cu", folder / f"{source.stem}.{arch}"
    succeed(tools.translate(source, mutant, [arch], "--on", "emulator"))
    text, sites = mutate(mutant.read_text())
    # The emulator plays GPUs that never take a compact variant.
    sites = [site for site in sites if "_compact_" not in site.kernel]
    sites = [site for site in sites if re.search(only, site.label(arch))]
    if not sites:
        return iter(())
    mutant.write_text(text)
    succeed(
        tools.compile(mutant, program, "-O1", "-include", Path(__file__).with_name("switches.h"))
    )

    @cache
    def reached(skips: str, seed: int) -> set[int]:
        output = succeed(emulate(program, arch, seed, SKIP_FAST_VARIANTS=skips)).output
        return set(map(int, re.findall(r"reached site (\d+)", output)))

    def verdict(site: Site) -> str:
        skips = "1" if "_general" in site.kernel else "0"
        if site.number not in reached(skips, 0):
            site.text += " (never reached)"
            return ""
        # `reached` also shows that the report is the deletion's doing.
        for seed in (seed for seed in SEEDS if reached(skips, seed)):
            switches = {"DELETED_SITE": str(site.number), "SKIP_FAST_VARIANTS": skips}
            if report := REPORT.search(emulate(program, arch, seed, **switches).errors):
                if "/runtime/" in report[1] or report[1].endswith(mutant.name):
                    sys.exit(f"the report does not point into {source.name}:\n{report.string}")
                return report[2]
        return ""

    return ((site, verdict(site)) for site in sites)


def main() -> int:
    examples = [
        MORE_INPUTS / file.name if (MORE_INPUTS / file.name).exists() else file
        for file in sorted(ROOT.glob("examples/*.cu"))
        if ".generated" not in file.name
    ]
    examples.append(Path(__file__).with_name("blur.cu"))
    parser = argparse.ArgumentParser(prog="python3 -m tests.mutation", description=__doc__)
    parser.add_argument("programs", type=Path, nargs="*", default=examples)
    parser.add_argument(
        "--only", default="", metavar="PATTERN", help="of the sites, as they are printed"
    )
    Tools.add_options(parser)
    options = parser.parse_args()
    folder = options.build / "mutation"
    folder.mkdir(exist_ok=True)

    caught = []
    for source in options.programs:
        for arch in options.arch:
            found = verdicts(Tools(options), folder, source.resolve(), arch, options.only)
            for site, report in found:
                print(f"{site.label(arch)}: {report or 'UNNOTICED'}", flush=True)
                caught.append(bool(report))
    print(f"{sum(caught)} of {len(caught)} deletions caught")
    return int(not caught or sum(caught) < WANTED_SHARE * len(caught))


if __name__ == "__main__":
    sys.exit(main())
