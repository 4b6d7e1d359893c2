"""`fit` does not adapt a built-in algorithm to the default settings, so that must change nothing."""

import contextlib

import pytest
from heuristics import build

from pipeline.config import component
from rsh.algorithms.support import Structure
from rsh.compiled.parts import walk
from rsh.run_settings import DEFAULTS
from rsh.spaces import NotApplicable

PROBLEMS = {"binval": {"n": 10}, "forrester": {}, "sorting": {"n": 10}, "oneminmax": {"n": 10}}
REQUIRED = {"lam": 8, "rho": 0.5}


def attributes(algorithm):
    """Without noise it does not matter whether a part would re-evaluate."""
    return [
        {name: value for name, value in vars(part).items() if name != "reevaluates"}
        for part in walk([algorithm])
    ]


@pytest.mark.parametrize("built_in", component.built_in("algorithm"), ids=lambda each: each.name)
def test_a_built_in_algorithm_is_ready_for_plain_runs_once_it_is_prepared(built_in):
    lacking = [name for name, parameter in built_in.parameters.items() if parameter.default is None]
    values, built = {name: REQUIRED.get(name, 4) for name in lacking}, []
    for problem, size in PROBLEMS.items():
        with contextlib.suppress(NotApplicable):
            built.append(build(built_in.name, problem, **values | size))
    assert built
    for algorithm, problem in built:
        before = attributes(algorithm)
        Structure(algorithm).adapt(problem, DEFAULTS)
        for old, new in zip(before, attributes(algorithm), strict=True):
            assert old.keys() == new.keys() and all(old[name] is new[name] for name in old)
