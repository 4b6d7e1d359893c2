"""What the compiler adds to a command with an empty cache, and what users' code costs once it is cached."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks._evaluations import swept
from benchmarks.harness import ROOT, Figure, empty_cache

EXAMPLE = ROOT / "examples/own"
FIRST_USES = [
    ("+sweep=onemax", "≤ 3"),
    ("+sweep=onemax engine=steps", "≤ 3"),
    ("algorithm=ga_uniform mu=5 lam=1 problem=jump n=10 k=2 runs=2 report=false", ""),
    ("algorithm=nsga2 mu=44 problem=oneminmax n=10 runs=2 report=false", ""),
]


def seconds(settings: str, cwd: Path = ROOT) -> float:
    return swept(*settings.split(), cwd=cwd)[0].wall


def compilers_share(settings: str, cwd: Path = ROOT) -> float:
    with empty_cache():
        return seconds(settings, cwd) - min(seconds(settings, cwd) for _ in range(2))


def measure() -> Iterator[Figure]:
    for settings, target in FIRST_USES:
        yield Figure(f"An empty cache adds to `{settings}`", compilers_share(settings), "s", target)
    own = "+sweep=mine runs=2 report=false"
    yield Figure("An empty cache adds to `examples/own`", compilers_share(own, EXAMPLE), "s", "")
    tiny = "+sweep=onemax n=[10,20] rate=1/n runs=2 report=false"
    rounds = [(seconds(own, EXAMPLE), seconds(tiny)) for _ in range(4)]
    users, built_in = map(min, zip(*rounds, strict=True))
    what = f"`examples/own` with two runs ({users:.1f} s), against a tiny built-in sweep"
    yield Figure(what, users / built_in, "×", "≤ 1.5")
