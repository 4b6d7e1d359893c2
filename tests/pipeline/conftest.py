"""The tests make a thousand tiny sweeps, so they are spared what is the same in all of them."""

import copy

import pytest

from pipeline.config import compose, files
from pipeline.store import table


@pytest.fixture(autouse=True, scope="session")
def small_chunks():
    """Each append fills and compresses a whole chunk of each column."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "_CHUNK", {name: min(size, 2**14) for name, size in table._CHUNK.items()})
        patch.setattr(table, "_CHUNK_OF_OTHER_DIMENSIONS", 2**14)
        yield


@pytest.fixture(autouse=True, scope="session")
def built_in_defaults_composed_once():
    """Hydra still composes each sweep file, and all settings where the user has files for clusters."""
    load, composed = compose._load, {}

    def load_once(choices, config_path):
        own = [folder / "cluster" for folder in config_path.folders if folder != files.BUILTIN]
        if "sweep" in choices or any(folder.exists() for folder in own):
            return load(choices, config_path)
        if (cluster := choices.get("cluster")) not in composed:
            composed[cluster] = load(choices, config_path)
        return copy.deepcopy(composed[cluster])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compose, "_load", load_once)
        yield
