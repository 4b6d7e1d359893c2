"""Importing the user's modules from the text that was read when the sweep began, whatever the files hold now.

Python's own import would take an edited file, an older version that a notebook has imported, or bytecode
that is dated to the second and hides a quick edit.
"""

import contextlib
import importlib
import importlib.util
import linecache
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from pipeline.experiment.user_code.sources import OWN_PACKAGES, Source
from rsh.libraries import is_library


class Loader(SourceFileLoader):
    def __init__(self, module: str, path: str, text: bytes) -> None:
        super().__init__(module, path)
        self.text = text

    def get_code(self, fullname: str) -> CodeType:
        # Tracebacks and `inspect` must show this text too. An entry without a date is never renewed.
        lines = importlib.util.decode_source(self.text).splitlines(keepends=True)
        linecache.cache[self.path] = len(self.text), None, lines, self.path
        return compile(self.text, self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        from rsh.compiled import user_njit  # It imports numba, which quick commands do without.

        user_njit.take_over_caching(is_users)
        super().exec_module(module)


class Importer:
    """A finder for `sys.meta_path`. `on_import` hears of each of the user's modules that it finds."""

    def __init__(self, on_import: Callable[[str, Source], None]) -> None:
        self.sources: dict[str, Source] = {}
        self._on_import = on_import
        self._packages: set[str] = set()
        self._displaced: dict[str, ModuleType] = {}

    def agrees_with(self, sources: Mapping[str, Source]) -> bool:
        return all(self.sources.get(module, source) == source for module, source in sources.items())

    def add(self, sources: Mapping[str, Source]) -> None:
        self.sources.update(sources)
        self.displace(sources)

    def displace(self, modules: Iterable[str]) -> None:
        """Have these modules imported anew, with the rest of their packages, which hold on to them."""
        packages = {module.partition(".")[0] for module in modules} - self._packages
        self._displaced |= _remove(packages)
        self._packages |= packages
        importlib.invalidate_caches()

    def give_back(self) -> None:
        """Put the modules that the caller had imported in their places again."""
        for module in _remove(self._packages).values():
            linecache.cache.pop(getattr(module, "__file__", ""), None)
        sys.modules.update(self._displaced)

    @contextlib.contextmanager
    def anew(self) -> Iterator[None]:
        """Import all modules a second time within this block, and then go on with the first."""
        first = _remove(self._packages)
        try:
            yield
        finally:
            _remove(self._packages)
            sys.modules.update(first)

    def find_spec(self, module: str, search: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if module.partition(".")[0] in OWN_PACKAGES:
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, Importer))
        spec = next(filter(None, (finder.find_spec(module, search, target) for finder in others)), None)
        file = spec.origin if spec and isinstance(spec.loader, SourceFileLoader) else None
        if module not in self.sources:
            if not file or is_library(Path(file)):
                return spec
            self.sources[module] = Source(Path(file).resolve(), Path(file).read_bytes())
            self._packages.add(module.partition(".")[0])
        source = self.sources[module]
        self._on_import(module, source)
        file = file or str(source.path)
        return importlib.util.spec_from_file_location(module, file, loader=Loader(module, file, source.text))


def is_users(namespace: Mapping[str, Any]) -> bool:
    """Whether these are the globals of one of the user's modules."""
    return isinstance(namespace.get("__loader__"), Loader)


def users_loaded_modules() -> list[str]:
    """All imported modules that belong neither to a library nor to this package, except the main script."""
    files = {
        name: getattr(module, "__dict__", {}).get("__file__") for name, module in sys.modules.copy().items()
    }
    tops = {name: Path(file) for name, file in files.items() if "." not in name and isinstance(file, str)}
    kept = (*OWN_PACKAGES, "__main__", "__mp_main__")
    return [n for n, path in tops.items() if n not in kept and path.suffix == ".py" and not is_library(path)]


def _remove(packages: set[str]) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in packages}
