"""An algorithm or problem as its YAML file defines it."""

import functools
import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pipeline.config import files, formula
from pipeline.config.parameter import FUNCTION, GRAPH, NO_GRAPH, Parameter, is_dotted_name
from pipeline.errors import BadInput
from pipeline.provenance import VERSION

_CODE_KEYS = ("_target_", "objective")
"""Keys whose value is the dotted name of a class or function."""
_OPTIONAL_CODE_KEYS = {
    **dict.fromkeys(("true_objective", "draw", "front", "cheap_constraints"), "rsh.problems."),
    "criterion": "rsh.algorithms.",
}
"""These are such keys too, where they have a dotted name and their `_target_` is in that package."""

AUTO = "(auto)"
"""The `size` of a problem whose n is known only once it is built. No formula is spelled like this."""
FROM_GRAPH = "(graph)"
"""The `size` of a problem on a graph from a file."""
_OPTIONAL_PROPERTIES = ("min", "above", "max", "added", "bits", "replaces", "display_name")
"""Properties of parameters that are stored only where they are set."""

_SLOT = re.compile(r"\$\{(.*)\}")


@dataclass(frozen=True)
class Component:
    group: str
    name: str
    tree: dict[str, Any]
    """`_target_` and its arguments. A value `${...}` is a parameter, or a formula in parameters."""
    parameters: dict[str, Parameter]
    size: int | str | None = None
    """The n of a problem that supplies its own: a number, a formula in its other parameters, or `AUTO`."""
    revision: int = 1
    builtin: bool = False
    version: str = VERSION
    """That of this package when the definition was read."""
    built_sizes: dict[str, int | str] = field(default_factory=dict)
    """With `size: auto`, what building the problem has shown: by `size_key`, its n, or why there is none."""
    graphs: dict[str, str] = field(default_factory=dict)
    """By its digest, the text of each graph that was read from a file (see `graph_files`)."""
    functions: list[str] = field(default_factory=list)
    """The user's functions that are values of its parameters, as in `criterion=mine.bound`."""
    can_reevaluate: bool = True
    """False once building has shown that an algorithm cannot. Its default is then `reevaluate=never`."""
    display_name: str = field(default="", compare=False)
    """What a report calls it, such as (1+1) EA. Its file gives it as `_display_name_`."""
    trusted: bool = field(default=False, compare=False)
    """It was read from the user's `conf` or the built-in one, and not from a result folder."""

    @property
    def key(self) -> str:
        return f"{self.group}/{self.name}"

    @property
    def reads_graphs(self) -> bool:
        return GRAPH in self.parameters and self.parameters[GRAPH].type == GRAPH

    def for_graphs(self, labels: Collection[Any] | None) -> "Component":
        """If all these labels of `graph` are files, the problem without the parameters of a random graph."""
        if not self.reads_graphs or labels is None or NO_GRAPH in labels:
            return self
        unused = self.parameters[GRAPH].replaces
        return replace(
            self,
            tree={key: value for key, value in self.tree.items() if _slot(value) not in unused},
            parameters={name: each for name, each in self.parameters.items() if name not in unused},
            size=FROM_GRAPH,
        )

    def settable(self) -> dict[str, Parameter]:
        return {name: each for name, each in self.parameters.items() if not (name == "n" and self.size)}

    def size_parameters(self) -> list[str]:
        """The parameters from which a problem derives its n, in the order of its file."""
        if self.size == AUTO:
            return list(self.settable())
        if self.size == FROM_GRAPH:
            return []
        names = formula.parse(self.size).names if isinstance(self.size, str) else ()
        return [name for name in self.parameters if name in names]

    def size_key(self, value_of: Callable[[str], Any]) -> str:
        return json.dumps({name: value_of(name) for name in self.size_parameters()}, sort_keys=True)

    def code_names(self) -> list[str]:
        return [*code_names(self.tree), *self.functions]

    def function_parameters(self) -> list[str]:
        return [name for name, each in self.parameters.items() if each.type == FUNCTION]

    def with_functions(self, axes: Mapping[str, Collection[str]]) -> "Component":
        """This component with the functions that its parameters take on these axes, or by default."""
        labels = [
            label
            for name in self.function_parameters()
            for label in (*axes.get(name, ()), self.parameters[name].default)
        ]
        return replace(self, functions=sorted({*self.functions, *filter(is_dotted_name, labels)}))

    def filled(self, value_of: Callable[[str], Any], without: Collection[str] = ()) -> dict[str, Any]:
        """The tree with values in place of `${...}`, and without the keys for the parameters `without`."""
        if self.reads_graphs and self.size != FROM_GRAPH:
            without = {*without, GRAPH}

        def fill(node: Any) -> Any:
            if isinstance(node, dict):
                kept = {key: v for key, v in node.items() if _slot(v) not in without} if without else node
                filled = {key: fill(value) for key, value in kept.items()}
                # Values also come from result folders, which must never choose the code that runs. Those of
                # a parameter that takes functions are checked in `definitions`.
                for key in code_keys(filled) - code_keys(node):
                    if _slot(node[key]) not in self.function_parameters():
                        raise formula.Undefined(
                            f"{key}={filled[key]} names a function, which only a file may do"
                        )
                return filled
            if isinstance(node, list):
                return [fill(value) for value in node]
            if not (slot := _slot(node)):
                return node
            if slot in self.parameters:
                return value_of(slot)
            return Parameter(slot).plain(formula.parse(slot).exactly(value_of))

        return fill(self.tree)

    def to_json(self) -> dict[str, Any]:
        parameters = {
            name: {
                key: value
                for key, value in vars(parameter).items()
                if key not in _OPTIONAL_PROPERTIES or value != getattr(Parameter, key)
            }
            for name, parameter in self.parameters.items()
        }
        content = vars(self) | {"parameters": parameters}
        del content["trusted"]
        for optional in ("built_sizes", "graphs", "functions", "display_name"):
            if not content[optional]:
                del content[optional]
        if self.can_reevaluate:
            del content["can_reevaluate"]
        return content

    @staticmethod
    def from_json(entry: dict[str, Any]) -> "Component":
        # Format 1 leaves out a default that is infinite. Where there is no default, it has null.
        stored = {name: {"default": math.inf} | fields for name, fields in entry["parameters"].items()}
        parameters = {
            name: Parameter(**fields | {key: tuple(fields.get(key, ())) for key in ("words", "replaces")})
            for name, fields in stored.items()
        }
        return replace(Component(**entry), parameters=parameters, trusted=False)


@functools.cache
def declarations(file_name: str) -> dict[str, Parameter]:
    entries = files.read(files.BUILTIN / file_name)
    return {name: Parameter(name).declared(entry) for name, entry in entries.items()}


def usual_parameters() -> dict[str, Parameter]:
    return declarations("parameters.yaml")


def usual(name: str) -> Parameter:
    return usual_parameters().get(name) or Parameter(name)


def load(config_path: files.ConfigPath, group: str, name: str) -> Component:
    return read(group, name, config_path.find(group, name))


def read(group: str, name: str, path: Path) -> Component:
    tree = files.read(path)
    try:
        declared, size, revision = (tree.pop(key, None) for key in ("parameters", "size", "revision"))
        if not isinstance(display_name := tree.pop("_display_name_", ""), str):
            raise BadInput("'_display_name_' must be text. Put it in quotes.")
        if "_target_" not in tree:
            raise BadInput("'_target_' must name the class or function that builds it.")
        if not isinstance(declared or {}, dict):
            raise BadInput("'parameters' must map names to defaults or declarations.")
        if group == "problem" and size == "auto":
            size = AUTO
        numbers = [revision] if size == AUTO else [size, revision]
        if not all(number is None or (type(number) is int and number > 0) for number in numbers):
            raise BadInput("'size' and 'revision' must be positive whole numbers.")
        declared, bases = declared or {}, {}
        if group == "problem" and "draw" in code_keys(tree):
            tree.setdefault("instance", "${instance}")
            bases["instance"] = declarations("run_settings.yaml")["instance"]
        names = list(dict.fromkeys(_slot_names(tree)))
        for unused in declared.keys() - {*names}:
            raise BadInput(f"parameter '{unused}' is declared, but there is no ${{{unused}}}.")
        if size == AUTO and "n" in names:
            raise BadInput(
                "with 'size: auto', n is known only once the problem is built, so it cannot use n."
            )
        if group == "problem" and not size and "n" not in declared and (size := _formula_for_n(tree)):
            tree["n"] = "${n}"  # As a parameter it is rounded and checked like any other n.
        if group == "problem" and "n" not in names:
            names.insert(0, "n")
            size = size or _number_of_bounds(tree)
        parameters = {key: bases.get(key, usual(key)).declared(declared.get(key, {})) for key in names}
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    builtin = path.is_relative_to(files.BUILTIN)
    revision = (revision or 1) + (0 if builtin else _revisions_of_built_in_targets(group, tree))
    return Component(
        group, name, tree, parameters, size, revision, builtin, display_name=display_name, trusted=True
    )


@functools.cache
def built_in(group: str) -> list[Component]:
    return [read(group, name, path) for name, path in files.by_name(files.BUILTIN / group).items()]


def _revisions_of_built_in_targets(group: str, tree: dict[str, Any]) -> int:
    """A user's file that names the class of a revised built-in behaves differently along with it.

    If it also fixes all that a variant of that class fixes, it goes with the variant, which may be unchanged.
    """
    names = code_names(tree)
    of_class = [each for each in built_in(group) if each.tree["_target_"] in names]

    def is_copied(variant: Component) -> bool:
        fixed = {key: value for key, value in variant.tree.items() if not _slot(value)}
        return len(fixed) > 1 and all(key in tree and tree[key] == value for key, value in fixed.items())

    return max((each.revision - 1 for each in [*filter(is_copied, of_class)] or of_class), default=0)


def contested(components: Collection[Component]) -> set[str]:
    """The parameters that a built-in has gained, where one of the user's components has the same name.

    The user's may be older and mean something else, so the built-in's stays at its default.
    """
    if not (of_users := {name for each in components if not each.builtin for name in each.parameters}):
        return set()
    of_built_ins = (
        parameter for each in components if each.builtin for parameter in each.parameters.values()
    )
    return {each.name for each in of_built_ins if each.added and each.type != GRAPH} & of_users


def display_names(components: Iterable[Component]) -> dict[str, dict[str, str]]:
    """For `algorithm`, `problem` and `parameter`, the display names that the files give.

    A parameter has none where its components disagree.
    """
    names: dict[str, dict[str, str]] = {"algorithm": {}, "problem": {}}
    of_parameters: dict[str, set[str]] = defaultdict(set)
    for each in map(_as_built_in_now, components):
        if each.display_name:
            names.setdefault(each.group, {})[each.name] = each.display_name
        for name, parameter in each.parameters.items():
            of_parameters[name].add(parameter.display_name)
    agreed = {name: texts.pop() for name, texts in of_parameters.items() if len(texts) == 1}
    return names | {"parameter": {name: text for name, text in agreed.items() if text}}


def _as_built_in_now(component: Component) -> Component:
    """A built-in that an earlier version has stored has no display names."""
    candidates = built_in(component.group) if component.builtin and not component.display_name else []
    return next((each for each in candidates if each.name == component.name), component)


def is_users_name(name: str) -> bool:
    """Whether a dotted name leads outside this package's built-in parts."""
    return not name.startswith("rsh.")


def code_names(tree: Any) -> list[str]:
    """The dotted names of the classes and functions in `tree`."""
    if isinstance(tree, list):
        return [name for node in tree for name in code_names(node)]
    if not isinstance(tree, dict):
        return []
    keys = code_keys(tree)
    return [name for key, value in tree.items() for name in ([value] if key in keys else code_names(value))]


def code_keys(node: dict[str, Any]) -> set[str]:
    """The keys of this one mapping whose values stand for classes or functions."""
    keys = node.keys() & _CODE_KEYS
    for key in node.keys() & _OPTIONAL_CODE_KEYS.keys():
        is_of_built_in = str(node.get("_target_")).startswith(_OPTIONAL_CODE_KEYS[key])
        if is_of_built_in and is_dotted_name(node[key]) and (key != "front" or "objectives" in node):
            keys.add(key)
    return keys


def _formula_for_n(tree: dict[str, Any]) -> str | None:
    """The formula in `n: ${...}`, if that derives n from other parameters."""
    slot = _slot(tree.get("n"))
    return formula.parse(slot).label if slot and "n" not in formula.parse(slot).names else None


def _number_of_bounds(tree: dict[str, Any]) -> int:
    if isinstance(tree.get("n"), int):
        return tree["n"]
    if isinstance(bounds := tree.get("bounds"), list) and all(isinstance(pair, list) for pair in bounds):
        return len(bounds)
    if "bounds" not in tree and "variables" in tree:
        if not (isinstance(tree["variables"], dict) and tree["variables"]):
            raise BadInput("'variables' must give each name its range, as in 'variables: {x: [0, 1]}'.")
        return len(tree["variables"])
    raise BadInput("a problem needs 'n: ${n}', or 'size' if it has only one size, or 'size: auto'.")


def _slot_names(tree: dict[str, Any]) -> Iterator[str]:
    for key, value in _leaves(tree):
        if key in _CODE_KEYS and not is_dotted_name(value):
            raise BadInput(f"'{key}' must be a dotted name such as my_module.my_function, not '{value}'.")
        if slot := _slot(value):
            yield from [slot] if slot.isidentifier() else sorted(formula.parse(slot).names)
        elif "${" in str(value):
            raise BadInput(f"in '{key}: {value}', put the whole formula inside one ${{...}}.")


def _slot(value: Any) -> str | None:
    match = _SLOT.fullmatch(value) if isinstance(value, str) else None
    return match[1].strip() if match else None


def _leaves(node: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(node, dict) and key not in _CODE_KEYS:
        for inner, value in node.items():
            yield from _leaves(value, inner)
    elif isinstance(node, list) and key not in _CODE_KEYS:
        for value in node:
            yield from _leaves(value, key)
    else:
        yield key, node
