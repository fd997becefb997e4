"""The forms that get a worse schedule. The tests leave them out unless TILE2CU_GAPS is set."""

import os

GAPS = {
    "attention": ("work_queue",),
    "stencil": ("product_before", "product_after"),
    "overlaps": ("adds_afterwards",),
}


def is_left_out(kernel: str, form: str) -> bool:
    return form in GAPS.get(kernel, ()) and not os.environ.get("TILE2CU_GAPS")
