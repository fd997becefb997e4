#!/usr/bin/env bash
# For the folder of scripts/export_gpu_tests.py: runs examples/mpi with two ranks.
set -euo pipefail
command -v mpicc mpirun || exit 77
mapfile -t one_machine < <(grep -v '^#' tests/examples/one_machine.env)
toolkit=$(dirname "$(realpath "$(command -v nvcc)")")/..

cd examples/mpi
nvcc -std=c++20 -gencode=arch=compute_90a,code=sm_90a -I../../runtime/include -c blur.translated.cu -o blur.o
mpicc -I"$toolkit/include" main.c blur.o -L"$toolkit/lib64" -lcudart_static -lstdc++ -o halo_exchange
env "${one_machine[@]}" mpirun -n 2 ./halo_exchange | tee log
grep -q 'PASS halo_exchange on 2 ranks' log
