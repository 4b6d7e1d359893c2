"""The steps by which numba compiles this package's functions, and users' functions that they call.

They are numba's own, less the work that it would repeat. Other code in the process is compiled as usual.
"""

import functools
import gc
from types import CodeType
from typing import Any, ClassVar

from numba.core import compiler, typed_passes, untyped_passes
from numba.core.compiler_machinery import PassManager
from numba.core.targetconfig import ConfigStack

from rsh.compiled.inference import RememberingInference
from rsh.compiled.linking import LoweringForOneOptimization
from rsh.libraries import is_builtin

_FOR_CLOSURES_AND_ALLOCATION = (
    untyped_passes.InlineClosureLikes,
    typed_passes.NopythonRewrites,  # It joins expressions of whole arrays.
    typed_passes.IRLegalization,  # It marks where references are given up.
)


class Pipeline(compiler.CompilerBase):
    replaced: ClassVar[dict[type, type]] = {
        typed_passes.NopythonTypeInference: RememberingInference,
        typed_passes.NativeLowering: LoweringForOneOptimization,
    }

    def define_pipelines(self) -> list[Any]:
        usual = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        self.extend(usual)
        needless = _FOR_CLOSURES_AND_ALLOCATION if self._is_plain() else ()
        passes = _Passes(usual.pipeline_name)
        passes.passes = [
            (self.replaced.get(each, each), text) for each, text in usual.passes if each not in needless
        ]
        passes.finalize()
        return [passes]

    def extend(self, passes: Any) -> None:
        """For subclasses, to add to numba's passes."""

    def _is_plain(self) -> bool:
        function = self.state.func_id.func
        has_closures = any(isinstance(constant, CodeType) for constant in function.__code__.co_consts)
        return is_builtin(function) and not (has_closures or self.state.flags.nrt)


class _Passes(PassManager):
    def run(self, state: Any) -> None:
        """Most of the objects that compiling makes are kept, so searching them for garbage is time lost."""
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            with ConfigStack().enter(_flags_for_callees(state.flags)):
                super().run(state)
        finally:
            if was_collecting:
                gc.enable()


class _SharedFlags(compiler.Flags):
    """There is one of each value. Comparing values, as numba does at each call, is slow."""

    __hash__, __eq__ = object.__hash__, object.__eq__


_shared = functools.cache(_SharedFlags)


def _flags_for_callees(callers_flags: Any) -> _SharedFlags:
    """numba compiles a callee anew for callers that differ in any flag, even one that it does not inherit."""
    flags = callers_flags.copy()
    flags.release_gil, flags.no_cpython_wrapper, flags.no_cfunc_wrapper = False, True, True
    if not flags.nrt:  # A loop over runs inlines all that does not ask to stay apart.
        flags.forceinline = True
    return _shared(flags)


OPTIONS: dict[str, Any] = {"pipeline_class": Pipeline, "no_cfunc_wrapper": True}
"""For numba's decorators. By default each function is also made callable from C, which takes time."""
