"""Composes `conf/` and the command line with Hydra."""

import contextlib
import itertools
import os
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote, unquote_to_bytes

import hydra
import hydra.version
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.object_type import ObjectType
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from pipeline.config import entries, files, overrides
from pipeline.config.files import ConfigPath
from pipeline.config.limits import MAX_POSITIONS
from pipeline.errors import BadInput

_GROUPS = ("sweep", "cluster")
_PRIMARY = "rsh_pipeline"
_UNUSED_GROUPS_OF_HYDRA = (
    "launcher",
    "sweeper",
    "help",
    "hydra_help",
    "hydra_logging",
    "job_logging",
    "output",
)
"""Composing Hydra's settings for these would take longer than composing ours."""
_WHOLE_CLUSTER = "(cluster)"
"""Holds a sweep file's complete cluster, which replaces the default one and yields to `cluster=`."""
_FILES = "(files)"
"""Each sweep file puts its name under this key, so the names come in the order in which Hydra merges them."""
_FROM_PATH = "_from_path_"
"""Hydra finds only names. This one stands for a sweep that was given as the path of a file."""

_hydra_in_use = threading.Lock()


class _ConfigFolders(ConfigSource):
    """The `conf` folders for Hydra: users' files win, `.yml` counts, and a sweep sets top-level keys."""

    def __init__(self, provider: str, path: str) -> None:
        super().__init__(provider, path)
        self.sweep, *folders = (os.fsdecode(unquote_to_bytes(each)) for each in self.path.split(":"))
        self.folders = ConfigPath(folders)

    @staticmethod
    def scheme() -> str:
        return "rsh"

    def load_config(self, config_path: str) -> ConfigResult:
        group, name = self._group_and_name(config_path)
        content = files.read(self.folders.find(group, name) if name else files.BUILTIN / "config.yaml")
        cluster, parents = content.get("cluster"), content.pop("defaults", [])
        parents = parents if isinstance(parents, list) else [parents]
        if group == "sweep" and isinstance(cluster, str):
            parents.append({"override /cluster": content.pop("cluster")})
        elif group == "sweep" and isinstance(cluster, dict) and cluster.keys() & {"kind", "_target_"}:
            content[_WHOLE_CLUSTER] = content.pop("cluster")
        if group == "sweep":
            content[_FILES] = {name: None}
            # Hydra would merge two mappings, where a later choice of components is to replace the earlier.
            content |= {key: [content[key]] for key in entries.GROUPS if isinstance(content.get(key), dict)}
        content["defaults"] = parents
        package = "_global_" if group == "sweep" else None
        return ConfigResult(self.provider, self.path, OmegaConf.create(content), {"package": package})

    def is_group(self, config_path: str) -> bool:
        return config_path in ("", *_GROUPS)

    def is_config(self, config_path: str) -> bool:
        group, name = self._group_and_name(config_path)
        if group in _GROUPS and name:
            self.folders.find(group, name)  # says "did you mean"
        return group in (*_GROUPS, "config")

    def available(self) -> bool:
        return True

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        return list(self.folders.files(config_path)) if config_path in _GROUPS else []

    def _group_and_name(self, config_path: str) -> tuple[str, str]:
        group, _, name = config_path.removesuffix(".yaml").partition("/")
        return group, self.sweep if name == _FROM_PATH else name


def compose(arguments: Sequence[str], config_path: ConfigPath) -> dict[str, Any]:
    """The value of every setting, from the defaults, the sweep file and the `KEY=VALUE` arguments."""
    given = overrides.parse(arguments)
    choices = {group: name for group in _GROUPS if (name := given.pop(group, None)) is not None}
    for group, name in choices.items():
        config_path.find(group, name)
    try:
        config = _with_overrides(_load(choices, config_path), given, config_path)
        values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except BadInput:
        raise
    except (HydraException, OmegaConfBaseException, RecursionError, TypeError, ValueError) as error:
        raise BadInput(f"The settings do not compose: {' '.join(str(error).splitlines()[:2])}") from None
    defaults = files.read(files.BUILTIN / "config.yaml")
    values |= {key: defaults[key] for key in given.keys() & defaults.keys() if given[key] is None}
    if not isinstance(values["cluster"], dict):
        raise BadInput("cluster needs a name, such as cluster=local.")
    return {key: _expand(key, value) for key, value in values.items()}


def sweep_as_written(sweep: str, config_path: ConfigPath) -> dict[str, Any]:
    """The settings of a sweep file before the command line changes them, with `${...}` left as it is."""
    values: Any = OmegaConf.to_container(
        _with_overrides(_load({"sweep": sweep}, config_path), {}, config_path)
    )
    return {key: _expand(key, value) for key, value in values.items()}


def files_of_sweep(sweep: str, config_path: ConfigPath) -> list[str]:
    """The sweep and those that it builds on. Each overrides those before it."""
    return list(_load({"sweep": sweep}, config_path)[_FILES])


def _with_overrides(config: DictConfig, given: Mapping[str, Any], config_path: ConfigPath) -> DictConfig:
    """Hydra replaces a list whole, so the components' own settings are taken through the overrides here."""
    layers = [*(files.read(config_path.find("sweep", name)) for name in config.pop(_FILES, ())), given]
    for key, value in given.items():
        if not entries.is_own_key(key):
            OmegaConf.update(config, key, value, merge=False)
    if any(map(entries.has_own_settings, layers)):
        chosen = entries.of_sweep({})
        for layer in layers:
            names = {
                key: _expand(key, layer[key]) for key in entries.GROUPS if isinstance(layer.get(key), str)
            }
            chosen = entries.overridden(chosen, {**layer, **names})
        for group, of_group in chosen.items():
            config[group] = [entry.written() for entry in of_group]
    return config


def _load(choices: dict[str, str], config_path: ConfigPath) -> DictConfig:
    """`choices` names the file for each group."""
    # Hydra prefers the primary config's own folder to the search path, so the primary config has none.
    unused = [{f"override hydra/{group}": None} for group in _UNUSED_GROUPS_OF_HYDRA]
    ConfigStore.instance().store(_PRIMARY, {"defaults": ["config", *unused]})
    Plugins.instance().register(_ConfigFolders)
    places = [choices.get("sweep", ""), *map(str, config_path.folders)]
    paths = ":".join(quote(os.fsencode(place)) for place in places)
    arguments = [f"hydra.searchpath=['{_ConfigFolders.scheme()}://{paths}']"]
    for group, chosen in choices.items():
        name = config_path.shortened(group, chosen)
        name = name if name in config_path.files(group) else _FROM_PATH
        key, value = "+sweep" if group == "sweep" else group, name.replace("'", "\\'")
        arguments.append(f"{key}='{value}'")
    with _own_hydra(), warnings.catch_warnings(action="ignore"):
        config = hydra.compose(_PRIMARY, arguments)
    OmegaConf.set_struct(config, False)
    if (whole := config.pop(_WHOLE_CLUSTER, None)) and "cluster" not in choices:
        config["cluster"] = whole
    return config


@contextlib.contextmanager
def _own_hydra() -> Iterator[None]:
    """Hydra has one global instance. If the caller's own application holds it, it is handed back."""
    with _hydra_in_use:
        callers = GlobalHydra.instance().hydra
        version_base = str(hydra.version.getbase()) if callers else "1.3"
        GlobalHydra.instance().clear()
        try:
            with hydra.initialize(config_path=None, version_base=version_base):
                yield
        finally:
            if callers:
                GlobalHydra.instance().initialize(callers)


def _expand(key: str, value: Any) -> Any:
    """Hydra's `range(...)` and `choice(...)` as lists, also in a component's own settings."""
    if key in entries.GROUPS and isinstance(value, list):
        return [_expand(key, each) if isinstance(each, dict) else each for each in value]
    if key in entries.GROUPS and isinstance(value, dict):
        return {
            name: {k: _expand(k, v) for k, v in own.items()} if isinstance(own, dict) else own
            for name, own in value.items()
        }
    if not (isinstance(value, str) and value.startswith(("range(", "choice("))):
        return value
    try:
        sweep = OverridesParser.create().parse_override(f"key={value}")
        items = itertools.islice(sweep.sweep_iterator(), MAX_POSITIONS + 1)
        return [
            float(f"{item:.14g}") if isinstance(item, float) else item for item in items
        ]  # 3 × 0.1 is 0.3
    except (HydraException, ValueError) as error:
        raise BadInput(f"Bad value for {key}: {str(error).splitlines()[0]}") from None
