#!/usr/bin/env bash
# Builds and runs the programs of tile2cu selftest, and prints the report. Needs nvcc, or NVCC to name it, and a GPU.
# Each line of programs.txt has an architecture and a source. The logs stay in the folder out.
set -u
cd "$(dirname "$0")" || exit 1
export NVCC=${NVCC:-nvcc}
command -v "$NVCC" >/dev/null || {
  echo "cannot find '$NVCC'; put CUDA 13's nvcc on PATH, or set NVCC" >&2
  exit 1
}
mkdir -p out

name_of() { basename "${1%%.*}"; }
program_of() { echo "out/$(name_of "$2").$1"; }

build() {
  local program
  program=$(program_of "$@")
  rm -f "$program"
  "$NVCC" -std=c++20 -O3 --expt-relaxed-constexpr -Iinclude -gencode "arch=${1/sm/compute},code=$1" "$2" -o "$program" >"$program.log" 2>&1
}
export -f build name_of program_of
echo "Building $(wc -l <programs.txt) programs"
xargs -L 1 -P "$(nproc)" bash -c 'build "$@"' build <programs.txt

passed=0 failed=0
while read -r arch source; do
  program=$(program_of "$arch" "$source")
  name="$(name_of "$source") for $arch"
  status=unbuilt
  if [[ -x $program ]]; then
    timeout 120 "$program" >"$program.log" 2>&1 </dev/null
    status=$?
  fi
  case $status in
    0) echo "pass  $name" && ((++passed)) ;;
    77) echo "skip  $name" ;;
    unbuilt) echo "FAIL  $name: nvcc could not build it" ;;
    124) echo "FAIL  $name: it did not end within two minutes" ;;
    *) echo "FAIL  $name: it ended with status $status" ;;
  esac
  if [[ $status == 0 || $status == 77 ]]; then
    sed -n 's/^speed: /        /p' "$program.log"
  else
    ((++failed))
    tail -n 10 "$program.log" | sed 's/^/        /'
  fi
done <programs.txt
echo "$passed passed, $failed failed"
((failed == 0 && passed > 0))
