"""The settings that all runs in one folder share, since results under others cannot be compared."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rules:
    seed: int = 0
    tolerance: float = 0.01
    until: str = "solved"
