"""The components and axes that a command asks for, without the sweep file's axes that it leaves unused."""

import contextlib
import functools
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from pipeline.config import component, entries, files, formula, plain_sweeps, run_settings
from pipeline.config.axes import check_complete, label_axes
from pipeline.config.component import Component
from pipeline.config.compose import files_of_sweep, sweep_as_written
from pipeline.config.entries import GROUPS, SweepEntry, listed
from pipeline.config.files import ConfigPath
from pipeline.config.parameter import GRAPH
from pipeline.config.plain_sweeps import FOR_THE_WHOLE_SWEEP, PlainSweep
from pipeline.config.scope import known_names
from pipeline.errors import BadInput, did_you_mean

_FIXED = {*FOR_THE_WHOLE_SWEEP, "runs", "trace", "budget", "engine"}
"""The keys that are never parameters."""
_OPTIONS_OF_THE_SWEEP = ("redo", "labels", "figures")
_OPTIONS = ("observe", "precision", "max_runs", "seeds", *_OPTIONS_OF_THE_SWEEP)
"""These keys are parameters where a user's component or formula has the name, and otherwise no axes."""
_TAKEN = {*_FIXED, "run", "runtime", "evaluations", "best", "status", "seconds", "cell", "spec", "reason"}
_TAKEN |= {"optimum", "maximize", *formula.CONSTANTS}
_SETTINGS_IN_A_BUDGET = {"start", "target"}
"""In `budget=100*target` it is plain that the setting of a run is meant, and not a number of the user's."""
_WHY_UNUSED = {
    "n": " Each problem of this sweep supplies its own n.",
    "instance": " No problem of this sweep has instances. Your own gets them from `draw: module.function`.",
}

_Setting = tuple[SweepEntry | None, str]
"""A setting where it was written: the entry that has it, or None if it is common, and its name."""


class Experiment(NamedTuple):
    """What a plain sweep asks for."""

    sweep: PlainSweep
    axes: dict[str, list[str]]
    """The labels of the parameters that are used."""
    run_settings: list[str]
    """The axes that are settings of a run."""
    budget: str | None
    options: dict[str, Any]
    """Those of `observe`, `precision` and the like that are set and are no axes, as they were given."""


def experiments(
    config_path: ConfigPath, values: Mapping[str, Any], given: Mapping[str, Any]
) -> list[Experiment]:
    """`values` are all composed settings, and `given` are those of the command line."""
    origins = _Origins(config_path, given)
    found = _read(sweeps := _split(config_path, values), without=origins.orphans(sweeps))
    if lacking := _lacking_noise(found):
        for owner, name in lacking:
            if not origins.may_lack_noise(owner, name):
                where = f" of the {owner.group} '{owner.name}'" if owner else ""
                raise BadInput(f"{name}{where} has no effect without noise. {_how_to_get_noise(name, found)}")
        found = _read(sweeps, without=lacking)
    for owner, name in _unused(found):
        if not origins.may_be_dropped(owner, name):
            where = f" of the {owner.group} '{owner.name}'" if owner else ""
            where += "" if origins.is_given(owner, name) else f" in sweep '{given['sweep']}'"
            raise BadInput(f"Nothing uses the setting '{name}'{where}.{_alternatives(owner, name, found)}")
    for each in found:
        run_settings.check_level_is_given(each.run_settings, each.axes)
        check_complete([run_settings.as_component(each.run_settings), *each.sweep.components], each.axes)
    return found


def components_with_functions(found: list[Experiment]) -> list[Component]:
    """Each component once, with the user's functions that its parameters take, as in `criterion=mine.f`."""
    named = {each.key: each for each in _components(each.sweep for each in found)}
    for sweep, axes, *_ in found:
        users_alone = component.contested(sweep.components)
        for each in sweep.components:
            taken = {k: v for k, v in axes.items() if not (each.builtin and k in users_alone)}
            named[each.key] = named[each.key].with_functions(taken)
    return list(named.values())


def _components(sweeps: Iterable[PlainSweep]) -> list[Component]:
    """Each once, the algorithms first."""
    named = {each.key: each for sweep in sweeps for each in sweep.components}
    return sorted(named.values(), key=lambda each: each.group)


def _parameters(values: Mapping[str, Any]) -> dict[str, list[Any]]:
    return {key: listed(value) for key, value in values.items() if key not in _FIXED and value is not None}


def _split(config_path: ConfigPath, values: Mapping[str, Any]) -> list[PlainSweep]:
    for key in _parameters(values).keys() - component.usual_parameters().keys():
        if hint := did_you_mean(key, [group for group in GROUPS if not values[group]]):
            raise BadInput(f"There is no setting '{key}'.{hint}")
    return plain_sweeps.split(values, functools.cache(functools.partial(component.load, config_path)))


def _read(sweeps: list[PlainSweep], without: Collection[_Setting] = ()) -> list[Experiment]:
    """The settings `without` are taken out of the sweeps. A name means the same in all of them."""
    for sweep in sweeps:
        sweep.values = {k: v for k, v in sweep.values.items() if (sweep.owners.get(k), k) not in without}
    components = _components(sweeps)
    used = known_names(components, (name for sweep in sweeps for name in _used_as_parameters(sweep)))
    set_anywhere = {name for sweep in sweeps for name in _parameters(sweep.values)}
    of_a_run = run_settings.among(set_anywhere, components, used)
    found = []
    for sweep in sweeps:
        parameters = _parameters(sweep.values)
        names = [name for name in of_a_run if name in parameters]
        context = [run_settings.as_component(names), *sweep.components]
        axes, budget = label_axes(context, parameters, sweep.values["budget"])
        for name in known_names(sweep.components, axes) & _TAKEN:
            raise BadInput(f"A parameter cannot be called '{name}'. Give it another name.")
        options = {
            name: sweep.values[name] for name in _OPTIONS if name in parameters.keys() - used - {*axes}
        }
        found.append(Experiment(sweep, axes, names, budget, options))
    return found


def _used_as_parameters(sweep: PlainSweep) -> set[str]:
    parameters = _parameters(sweep.values)
    axes, _ = label_axes(sweep.components, parameters, sweep.values["budget"])
    if not axes.keys() & _SETTINGS_IN_A_BUDGET:
        return set(axes)
    only_in_budget = axes.keys() - label_axes(sweep.components, parameters, budget=None)[0].keys()
    return axes.keys() - (only_in_budget & _SETTINGS_IN_A_BUDGET)


def _without_effect(found: list[Experiment], effective: list[Collection[str]]) -> list[_Setting]:
    """The settings that have no effect in any experiment. `effective` has those of each that have one.

    A common setting is let off if an own one of its name has an effect.
    """
    written: dict[_Setting, None] = {}
    with_effect: set[_Setting] = set()
    for each, names in zip(found, effective, strict=True):
        owners = each.sweep.owners
        written |= {(owners.get(name), name): None for name in _parameters(each.sweep.values)}
        with_effect |= {(owner, name) for name in names for owner in (owners.get(name), None)}
    return [setting for setting in written if setting not in with_effect]


def _unused(found: list[Experiment]) -> list[_Setting]:
    def used(each: Experiment) -> set[str]:
        return {*each.axes, *each.options.keys() - (each.sweep.owners.keys() & _OPTIONS_OF_THE_SWEEP)}

    return _without_effect(found, [used(each) for each in found])


def _lacking_noise(found: list[Experiment]) -> list[_Setting]:
    """The settings that have no effect without noise, and that no formula uses either."""
    return _without_effect(found, [each.sweep.values.keys() - _in_need_of_noise(each) for each in found])


def _in_need_of_noise(found: Experiment) -> set[str]:
    components, values = found.sweep.components, found.sweep.values
    if not (names := run_settings.lacking_noise(found.run_settings, components, found.axes)):
        return set()
    others = run_settings.as_component(name for name in found.run_settings if name not in names)
    used, _ = label_axes([others, *components], _parameters(values), values["budget"])
    return {*names} - {*used}


def _how_to_get_noise(name: str, found: list[Experiment]) -> str:
    if any("noise" in known_names(each.sweep.components, each.axes) - {*each.run_settings} for each in found):
        return "Here 'noise' is a parameter of your own. Rename that to get the built-in noise."
    models = ", ".join(word for word in run_settings.declared("noise").words if word != "none")
    advice = f"Add noise= with one of {models}, or leave {name} out."
    if name != "noise_level":
        advice += " If your problem is noisy of itself, its file must say `noisy: true`."
    return advice


def _alternatives(owner: SweepEntry | None, name: str, found: list[Experiment]) -> str:
    if owner and name in _OPTIONS_OF_THE_SWEEP:
        return " Set it for the whole sweep."
    known, taken = {*_FIXED, *run_settings.NAMES, *_OPTIONS, "sweep"}, {}
    for each in (each for each in found if owner is None or owner in each.sweep.owners.values()):
        known |= known_names(each.sweep.components, each.axes)
        for chosen in each.sweep.components:
            taken[chosen.name] = ", ".join(chosen.for_graphs(each.axes.get(GRAPH)).settable()) or "none"
    listing = "; ".join(f"{chosen} takes {parameters}" for chosen, parameters in taken.items())
    return f"{_WHY_UNUSED.get(name) or did_you_mean(name, sorted(known))} Parameters: {listing}."


class _Origins:
    """Where a setting was written tells a mistake from a setting that an override has left without a use."""

    def __init__(self, config_path: ConfigPath, given: Mapping[str, Any]) -> None:
        self._config_path, self._given, self._sweep = config_path, given, given.get("sweep")

    def is_given(self, owner: SweepEntry | None, name: str) -> bool:
        """Whether it is from the command line."""
        return _is_written_in(self._given, owner, name)

    def may_lack_noise(self, owner: SweepEntry | None, name: str) -> bool:
        if self.is_given(owner, name):
            return False
        changed = {key.rpartition(".")[2] for key in self._given} & {"noise", "problem"}
        if changed or self._file(owner, name) != self._sweep:
            return True
        return not owner and "algorithm" in self._given and self._has_effect_in(self._sweep, owner, name)

    def may_be_dropped(self, owner: SweepEntry | None, name: str) -> bool:
        """Whether it is unused only because of an override, or of a file that builds on another."""
        if self.is_given(owner, name):
            return False
        file = self._file(owner, name)
        if self._has_effect_in(file, owner, name):
            return True
        is_known = name in component.usual_parameters() or any(
            name in each.parameters for group in GROUPS for each in component.built_in(group)
        )
        return is_known and (file != self._sweep or not self._as_written(file))

    def orphans(self, sweeps: list[PlainSweep]) -> list[_Setting]:
        """The sweep file's `start` or the like, if it was meant for a component that an override has removed.

        It must not turn into the built-in setting of that name.
        """
        settings = [
            (sweep.owners.get(name), name)
            for sweep in sweeps
            for name in _parameters(sweep.values).keys() & {*run_settings.NAMES, *_OPTIONS}
        ]
        settings = [setting for setting in dict.fromkeys(settings) if not self.is_given(*setting)]
        if not (settings and self._sweep):
            return []
        before = {
            name for each in self._as_written(self._sweep) for name in each.axes.keys() - each.run_settings
        }
        now = {name for sweep in sweeps for name in _used_as_parameters(sweep)}
        return [(owner, name) for owner, name in settings if name in before - now]

    def _file(self, owner: SweepEntry | None, name: str) -> str | None:
        """The last of the sweep's files that has the setting."""
        chain = files_of_sweep(self._sweep, self._config_path) if self._sweep else []
        contents = ((file, files.read(self._config_path.find("sweep", file))) for file in reversed(chain))
        return next((file for file, content in contents if _is_written_in(content, owner, name)), self._sweep)

    def _as_written(self, file: str | None) -> list[Experiment]:
        """Nothing, if the file is not complete without the command line."""
        with contextlib.suppress(BadInput):
            return _read(_split(self._config_path, sweep_as_written(file, self._config_path))) if file else []
        return []

    def _has_effect_in(self, file: str | None, owner: SweepEntry | None, name: str) -> bool:
        def place(entry: SweepEntry | None) -> tuple[str, str] | None:
            return (entry.group, entry.name) if entry else None

        found = self._as_written(file)
        idle = {(place(entry), key) for entry, key in (*_unused(found), *_lacking_noise(found))}
        return bool(found) and (place(owner), name) not in idle


def _is_written_in(values: Mapping[str, Any], owner: SweepEntry | None, name: str) -> bool:
    return (owner.group, owner.name, name) in entries.own_keys(values) if owner else name in values
