"""A tree has one output, so each class gets a codeword, and each tree of a group learns one of its bits."""

import numpy as np

from forgecore import _core
from forgecore.arrays import Doubles, Flags, Floats


def make_codewords(coding: str, n_classes: int) -> Flags:
    """Classes × bits."""
    if coding not in ("binary", "one-vs-rest"):
        raise ValueError(f"coding must be 'binary' or 'one-vs-rest', not {coding!r}.")
    if coding == "one-vs-rest" and n_classes > 2:
        return np.eye(n_classes, dtype=bool)
    return np.arange(n_classes)[:, None] >> np.arange((n_classes - 1).bit_length()) & 1 > 0


def to_logits(outputs: Floats) -> Floats:
    logits = outputs.clip(_core.logit_clip, 1 - _core.logit_clip)
    logits /= 1 - logits
    return np.log(logits, out=logits)


def decode_logits(logits: Floats, code: Flags) -> Doubles:
    """From bits × samples to each codeword's log-likelihood, up to a constant: samples × classes.

    Only the classes' own codewords are scored, so an unused one can never win.
    """
    return np.column_stack([logits[word].sum(axis=0, dtype=np.float64) for word in code])
