"""The protocol, as arrays: splits, label noise, each split's matrices, tuning and remedies."""

PROTOCOL_VERSION = 1
"""Raise it with any change that alters a split, a flip, a prepared matrix, a tuning or a remedy.

Run folders then refuse to mix old rows with new.
"""
