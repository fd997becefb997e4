"""The `tile2cu` contender: from the tile programs in `bench/kernels` to callable libraries."""
