"""Every algorithm on every family of problems, by the runs' own `seconds`. Each row is the slowest cell.

The first call compiles about eighty combinations, which takes some minutes.
"""

from collections.abc import Iterator

import xarray as xr

from benchmarks._evaluations import BARE, compile_first, per_evaluation, swept
from benchmarks.harness import Figure, c_baseline

BITS = "problem=[onemax,jump,leadingones,binval,linear,royal_road,ising_ring] k=4"
GROUPS = [
    (f"algorithm=[one_plus_one,rls,one_plus_one_resampling,one_plus_one_shift] {BITS}", 3e6, "≤ 2"),
    (f"algorithm=fast_one_plus_one {BITS}", 1e6, "≤ 4"),
    (f"algorithm=[mu_plus_lambda,mu_comma_lambda] mu=[1,100] lam=[1,200] {BITS}", 3e5, "≤ 8"),
    (f"algorithm=[ga_uniform,ga_k_point] mu=[2,100] lam=[1,200] {BITS}", 5e4, "≤ 15"),
    (f"algorithm=[ollga,ollga_self_adjusting] lam=8 {BITS}", 3e4, ""),
    (f"algorithm=[cga,umda,random_search] mu=50 lam=200 {BITS}", 2e3, ""),
    ("algorithm=one_plus_one_swap problem=sorting", 1e5, ""),
    ("algorithm=one_plus_one_es problem=[sphere,rastrigin]", 300, ""),
]
# About 2·10^8 evaluations each, so that the start-up counts for little.
FROM_PAPERS = [
    ("algorithm=cga mu=200 problem=jump n=1000 k=4 budget=1e7 runs=10000", "≤ 20"),
    ("algorithm=ollga_self_adjusting problem=jump n=1000 k=4 budget=1e7 runs=20", "≤ 60"),
    ("algorithm=ga_uniform mu=50 lam=1 problem=onemax n=50000 runs=150", "≤ 12"),
]


def slowest(ds: xr.Dataset) -> tuple[float, str]:
    cost = (ds.seconds.sum("run") / ds.evaluations.sum("run")).to_series()
    shown = [name for name in ds.cell.dims if name in ("algorithm", "problem", "n") or ds.sizes[name] > 1]
    values = zip(cost.index.names, cost.idxmax(), strict=True)
    return cost.max(), " ".join(f"{name}={value}" for name, value in values if name in shown)


def measure() -> Iterator[Figure]:
    for settings, target in FROM_PAPERS:
        compile_first(*settings.split())
        cost = per_evaluation(*settings.split(), *BARE)
        yield Figure(f"{settings}, whole command", cost / c_baseline(), "× the C baseline's time", target)
    for settings, budget, target in GROUPS:
        for n, runs in ((100, 10), (1000, 3), (100_000, 1)):
            _, ds = swept(*settings.split(), f"n={n}", f"budget={budget}", f"runs={runs}", *BARE)
            cost, cell = slowest(ds)
            yield Figure(cell, cost / c_baseline(), "× the C baseline's time", target if n == 1000 else "")
