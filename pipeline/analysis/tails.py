"""Witt's tail bound for a cell, held against its runs."""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from rsh.theory.level_tail import LevelTail

SHOWN_SHARE = 0.05
_TESTED_SHARES = (0.5, SHOWN_SHARE, 1e-3, 1e-6, 1e-12)


class TailRow(NamedTuple):
    cell: int
    time: float
    """By the bound, a run takes longer with a probability of at most `SHOWN_SHARE`."""
    longer: int
    runs: int
    p_value: float
    """Of exact binomial tests at several such times, with Bonferroni's correction for those."""


def tail_row(cell: int, spent: np.ndarray, tail: LevelTail) -> TailRow:
    """An unfinished run counts with what it has `spent`, which can only favour the bound."""
    longer = {share: int(np.sum(spent > tail.time_for(share))) for share in _TESTED_SHARES}
    least = min(float(bdtrc(count - 1, len(spent), share)) for share, count in longer.items())
    p_value = min(1.0, least * len(_TESTED_SHARES))
    return TailRow(cell, tail.time_for(SHOWN_SHARE), longer[SHOWN_SHARE], len(spent), p_value)
