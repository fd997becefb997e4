"""The command `tile2cu`, and `python -m tile2cu`: they run the compiler that the package uses."""

import os
import signal
import sys
from typing import NoReturn

from tile2cu._build import find_compiler
from tile2cu._errors import BuildError


def main() -> NoReturn:
    try:
        compiler = str(find_compiler())
    except BuildError as error:
        sys.exit(f"tile2cu: error: {error}")
    # Python ignores it, and so would the programs that the compiler runs.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(compiler, [compiler, *sys.argv[1:]])


if __name__ == "__main__":
    main()
