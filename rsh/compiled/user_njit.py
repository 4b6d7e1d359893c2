"""Keeps the functions that users decorate with `numba.njit` in the cache for users' code.

Without a cache each worker would compile them again. The one that `cache=True` asks for goes by the date of
the function's file, and so runs old code after a change of data, or of a helper in another file.
"""

import functools
import weakref
from collections.abc import Callable, Mapping
from typing import Any

from numba import types
from numba.core.caching import Cache, NullCache
from numba.core.compiler import CompileResult, Flags
from numba.core.registry import CPUDispatcher
from numba.core.sigutils import normalize_signature

from rsh.compiled import user_keys
from rsh.compiled.constants import Constants
from rsh.compiled.portable import PortableCode
from rsh.compiled.user_cache import EntryFile


@functools.cache
def take_over_caching(is_users: Callable[[Mapping[str, Any]], bool]) -> None:
    """From now on, for all functions whose global variables satisfy `is_users`.

    A function with a declared signature is compiled while it is decorated, so there is no later moment.
    """
    usual_compile, usual_load = CPUDispatcher.compile, Cache.load_overload

    def compile_with_our_cache(dispatcher: Any, signature: Any) -> Any:
        if is_users(dispatcher.py_func.__globals__):
            dispatcher._cache = _NjitCache(dispatcher)
        return usual_compile(dispatcher, signature)

    def load_unless_users(cache: Any, signature: Any, context: Any) -> Any:
        """`numba.vectorize` and `numba.cfunc` are left without a cache."""
        if is_users(cache._py_func.__globals__):
            cache.disable()
        return usual_load(cache, signature, context)

    Cache.load_overload = load_unless_users  # type: ignore[method-assign, assignment]
    CPUDispatcher.compile = compile_with_our_cache  # type: ignore[method-assign, assignment]


class _NjitCache(NullCache):
    def __init__(self, dispatcher: Any) -> None:
        self.dispatcher = weakref.ref(dispatcher)

    def load_overload(self, sig: Any, target_context: Any) -> CompileResult | None:
        file = self._file(sig)
        if not (file and (entry := file.read()) and entry.code):
            return None
        user_keys.note_compilation(self.dispatcher(), file.signature)
        return entry.code.rebuild(file.signature)

    def save_overload(self, sig: Any, result: CompileResult) -> None:
        """Callers copy this code as it was saved, so it must hold no address."""
        needs_python = result.objectmode or result.lifted
        if not needs_python and _is_plain(result.signature.return_type) and (file := self._file(sig)):
            file.write(PortableCode.of(result, file.signature, arrays=()))

    def _file(self, sig: Any) -> EntryFile | None:
        dispatcher: Any = self.dispatcher()
        arguments, declared_result = normalize_signature(sig)
        flags = dispatcher.targetdescr.options.parse_as_flags(Flags(), dispatcher.targetoptions)
        if flags.no_cpython_wrapper or not all(map(_is_plain, arguments)):
            return None
        inherited_from_caller = flags.nrt, flags.error_model, sorted(getattr(flags.fastmath, "flags", ()))
        function = dispatcher.py_func  # Loading the code imports its module.
        name = f"{function.__module__} {function.__qualname__} {declared_result} {inherited_from_caller}"
        return EntryFile.of(name, tuple(arguments), [Constants([dispatcher])])


def _is_plain(kind: types.Type) -> bool:
    """Whether the type's name says all about it. That of a named tuple, for one, lacks the fields."""
    if isinstance(kind, types.Tuple | types.UniTuple):
        return all(map(_is_plain, kind))
    if isinstance(kind, types.Array | types.List):
        return _is_plain(kind.dtype)
    if isinstance(kind, types.Omitted):
        return isinstance(kind.value, int | float | str | None)
    return isinstance(kind, types.Number | types.Boolean | types.NoneType | types.UnicodeType)
