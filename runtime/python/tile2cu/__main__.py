"""`python -m tile2cu` runs the compiler that the package uses."""

import os
import sys

from tile2cu._build import find_compiler
from tile2cu._errors import BuildError

try:
    compiler = str(find_compiler())
except BuildError as error:
    sys.exit(f"tile2cu: error: {error}")
os.execv(compiler, [compiler, *sys.argv[1:]])
