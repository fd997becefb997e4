"""The benchmark: kernels made by tile2cu beside vendor libraries and tuned Triton kernels."""
