#!/usr/bin/env bash
# interpret.sh PROGRAM.cu ARCH LIBRARY...: builds a program with nvcc, and runs its PTX on the interpreter.
# TILE2CU, NVCC and CXX name the tools.
set -euo pipefail
source=$1 arch=$2
shift 2
root=$(dirname "$0")/../..
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

includes=(-I"$root/tests/acceptance" -I"$(dirname "$source")")
if grep -q __tile_global__ "$source"; then
  "$TILE2CU" "$source" --arch "$arch" "${includes[@]}" -o "$folder/translated.cu"
  source=$folder/translated.cu
fi
"$NVCC" -std=c++20 --no-compress -gencode "arch=${arch/sm/compute},code=${arch/sm/compute}" \
  -I"$root/runtime/include" "${includes[@]}" -c "$source" -o "$folder/program.o"
"$CXX" "$folder/program.o" "$@" -pthread -ldl -Wl,--wrap=cudaFuncGetAttributes -o "$folder/program"
"$folder/program"
