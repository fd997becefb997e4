"""Checking, tuning, timing and reporting, whoever the contenders are."""
