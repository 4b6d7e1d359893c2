"""What an algorithm's code calls and uses, read off the code itself, so that it is known before any run."""

import dis
import functools
import inspect
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from rsh.compiled import parts
from rsh.libraries import is_builtin, is_users
from rsh.model_based_run import ModelBasedRun
from rsh.multiobjective_run import MultiObjectiveRun
from rsh.references import instructions, references
from rsh.run import Run

LOADS_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")


def run_class(algorithm: Any) -> type[Run]:
    if algorithm.has_several_objectives:
        return MultiObjectiveRun
    return ModelBasedRun if algorithm.model_based else Run


def reached(algorithm: Any, held: Sequence[parts.Part] = ()) -> frozenset[Any]:
    """The fitted algorithm's `search`, and the methods and users' helpers that it reaches by name.

    A caller that has already listed the algorithm's parts passes them as `held`.
    """
    classes = frozenset([run_class(algorithm), *map(type, held or parts.walk([algorithm]))])
    return _reached(type(algorithm).search, classes)


@functools.lru_cache(maxsize=256)
def _reached(search: Any, classes: frozenset[type]) -> frozenset[Any]:
    found, waiting = {search}, [search]
    while waiting:
        callees = set(_callees(inspect.unwrap(waiting.pop()), classes)) - found
        found |= callees
        waiting += callees
    return frozenset(map(inspect.unwrap, found))


def _callees(function: Any, classes: frozenset[type]) -> Iterator[Any]:
    """The user's helpers that `function` names, and the methods of `classes` whose names it uses."""
    values = references(function).values()
    yield from filter(is_users, values)
    owners = [*classes, *filter(_is_part_class, values)]
    for instruction in instructions(function.__code__):
        if instruction.opname in LOADS_ATTRIBUTE:
            members = [getattr(owner, instruction.argval, None) for owner in owners]
        elif instruction.argval == "super":
            members = [getattr(base, function.__name__, None) for cls in classes for base in cls.__mro__]
        else:
            continue
        yield from filter(inspect.isfunction, members)


def steps_of(function: Any) -> list[dis.Instruction]:
    """Its instructions, without those that some Pythons put between a callee and its arguments."""
    return [each for each in instructions(function.__code__) if each.opname != "PUSH_NULL"]


def _is_part_class(value: Any) -> bool:
    return inspect.isclass(value) and issubclass(value, parts.Part)


@functools.lru_cache(maxsize=256)
def names_in_loop(functions: frozenset[Any]) -> frozenset[str]:
    """The attributes and global names that the algorithm's own code uses, as opposed to the built-in parts'.

    An attribute of the run is listed a second time as "run.NAME", a call of `next_generation` with an
    argument as "next_generation(individuals)", and one of `evaluate` whose result is used as
    "evaluate(result)".
    """
    names = set()
    for function in filter(_is_own_code, functions):
        code = function.__code__
        steps = steps_of(function)
        run = code.co_varnames[1] if function.__name__ == "search" else "run"
        for before, step, after in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname not in (*LOADS_ATTRIBUTE, "LOAD_GLOBAL"):
                continue
            names.add(step.argval)
            # From Python 3.13 one instruction may load two variables, of which the second is the owner.
            owner = before.argval[-1] if isinstance(before.argval, tuple) and before.argval else before.argval
            if step.opname in LOADS_ATTRIBUTE and owner == run:
                names.add(f"run.{step.argval}")
            if step.argval == "next_generation" and after.opname.startswith("LOAD_"):
                names.add("next_generation(individuals)")
            if step.argval == "evaluate" and not _is_discarded(step, steps):
                names.add("evaluate(result)")
    return frozenset(names)


def uses_current_fitness(functions: frozenset[Any]) -> bool:
    """Whether the algorithm's own code computes with a `part.fitness[0]`, and does not merely copy it."""
    for function in filter(_is_own_code, functions):
        steps = instructions(function.__code__)
        for load, subscript, use in zip(steps, steps[2:], steps[3:], strict=False):
            is_fitness = load.opname in LOADS_ATTRIBUTE and load.argval == "fitness"
            # From Python 3.14 a subscript is a binary operation like any other.
            is_subscript = subscript.opname == "BINARY_SUBSCR" or subscript.argrepr == "[]"
            if is_fitness and is_subscript and not use.opname.startswith("STORE_"):
                return True
    return False


def _is_discarded(method: dis.Instruction, steps: list[dis.Instruction]) -> bool:
    """Whether the loaded method is called for nothing. Its call begins at the same place in the source."""

    def beginning(step: Any) -> tuple[int, int]:
        return step.positions.lineno, step.positions.col_offset

    for step, after in itertools.pairwise(steps[steps.index(method) :]):
        if step.opname.startswith("CALL") and beginning(step) == beginning(method):
            return after.opname == "POP_TOP"
    return False


def _is_own_code(function: Any) -> bool:
    return not is_builtin(function) or function.__module__.startswith(("rsh.algorithms.", "rsh.events."))
