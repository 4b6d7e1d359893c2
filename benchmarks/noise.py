"""What noise adds to an evaluation: the runs' own `seconds` against those of the same cell without noise."""

from collections.abc import Iterator

from benchmarks._evaluations import BARE, seconds_per_evaluation, swept
from benchmarks.harness import Figure

CELLS = [
    "algorithm=one_plus_one problem=onemax",
    "algorithm=one_plus_one problem=leadingones",
    "algorithm=mu_plus_lambda problem=onemax mu=10 lam=1",
]
LEVELS = {"one_bit": "0.1", "bitwise": "1/n", "gaussian": "1"}
SIZE = ("n=1000", "budget=1e4", "runs=3000")
"""The budget ends nearly all runs, so that the cells make about as many evaluations."""


def measure() -> Iterator[Figure]:
    for cell in CELLS:
        _, plain = swept(*cell.split(), *SIZE, *BARE)
        baseline = seconds_per_evaluation(plain)
        for noise, level in LEVELS.items():
            settings = f"noise={noise}", f"noise_level={level}"
            _, ds = swept(*cell.split(), *settings, "reevaluate=[always,never]", *SIZE, *BARE)
            for reevaluate in ("always", "never"):
                runs = ds.sel(reevaluate=reevaluate)
                cost = seconds_per_evaluation(runs)
                what = f"{cell} {' '.join(settings)} reevaluate={reevaluate}, n=1,000"
                yield Figure(what, cost / baseline, "× the time without noise", "≤ 2")
