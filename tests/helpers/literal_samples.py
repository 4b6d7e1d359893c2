"""Seeded samples from the literal versions, kept in `data/literal_samples.json` since they take minutes.

The start of each is drawn anew every time. If it differs from the stored one, or none is stored, so is the
rest, which is slow but right. With STORE_SAMPLES=1, and without `-n`, the tests then store what they drew.
"""

import collections
import functools
import hashlib
import json
import os
import random

import literal
from support import DATA

FILE = DATA / "literal_samples.json"
DRAWN_ANEW = 30


@functools.cache
def _stored():
    return json.loads(FILE.read_text())


def _store(name, entry):
    entries = json.loads(FILE.read_text()) | {name: entry}
    lines = (f"{json.dumps(key)}: {json.dumps(entries[key], separators=',:')}" for key in sorted(entries))
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _with_tuples(value):
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value


def sample(name, draw, count):
    """That many outcomes of `draw(r)`, in no particular order. They are numbers, or nested tuples of them."""
    r = random.Random(name)
    outcomes = [draw(r) for _ in range(DRAWN_ANEW)]
    start = hashlib.sha256(repr((count, outcomes, r.random())).encode()).hexdigest()[:16]
    if (entry := _stored().get(name)) and entry["start"] == start:
        return [_with_tuples(outcome) for outcome, times in entry["counts"] for _ in range(times)]
    outcomes += [draw(r) for _ in range(count - DRAWN_ANEW)]
    if os.environ.get("STORE_SAMPLES"):
        _store(name, {"start": start, "counts": sorted(collections.Counter(outcomes).items())})
    return outcomes


def literal_runtimes(algorithm, problem, values, count=2000):
    """Runtimes on bit strings. The names and `values`, with the settings of a run, are those of a sweep."""
    own = dict(values)
    k, noise, level = own.pop("k", None), own.pop("noise", None), own.pop("noise_level", None)
    samples, reevaluate = own.pop("samples", 1), own.pop("reevaluate", "always")
    if noise and reevaluate == "always":
        own["reevaluates"] = True

    def fitness(x):
        return literal.FUNCTIONS[problem](x, k)

    def runtime(r):
        noisy = noise and literal.with_noise(r, fitness, noise, level)
        twin = getattr(literal, algorithm)(r, **own)
        return literal.runtime(twin, fitness, fitness([1] * own["n"]), noisy, samples)

    return sample(f"{algorithm} {problem} {values}", runtime, count)
