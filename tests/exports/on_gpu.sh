#!/usr/bin/env bash
# For the folder of scripts/export_gpu_tests.py: calls kernels.cu from C, PyTorch and CuPy.
set -euo pipefail
here=$PWD/tests/exports

nvcc -std=c++20 -O3 -gencode=arch=compute_90a,code=sm_90a -Iruntime/include -Werror=all-warnings -shared \
  -Xcompiler=-fPIC,-Wall,-Werror "$here/kernels.translated.cu" -o "$here/libkernels.so"
nvcc "$here/caller.c" -L"$here" -lkernels -Xlinker=-rpath,"$here" -o "$here/caller"
"$here/caller"

if ! python3 -c 'import tile2cu' 2>/dev/null; then
  python3 -c 'import nanobind' || exit 77
  cmake -S runtime/python -B "$here/build" -DCMAKE_BUILD_TYPE=Release -DPython_EXECUTABLE="$(command -v python3)"
  cmake --build "$here/build" --parallel
  cmake --install "$here/build" --prefix "$here/site/tile2cu"
  export PYTHONPATH=$here/site
fi
TILE2CU_LIBRARY=$here/libkernels.so python3 -m unittest --verbose tests.python.test_cupy tests.python.test_torch
