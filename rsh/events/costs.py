"""What a run costs with each engine."""

from typing import NamedTuple


class Costs(NamedTuple):
    """Nanoseconds of a typical run without a budget. Where runs never end, only their ratio matters."""

    events: float
    steps: float
    ends: bool
    """Whether every run reaches its target at a time that float64 can hold."""
