"""The workloads, each with its reference and the peers that compete on it."""
