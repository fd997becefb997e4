"""Chooses a kernel's macros and hints for each size, by trying them on the call's own arguments."""
