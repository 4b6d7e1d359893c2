"""The steps by which numba compiles this package's functions, and users' functions that it calls."""

import gc
from typing import Any, ClassVar

from numba.core import compiler, typed_passes

from rsh.compiled.linking import LoweringForOneOptimization


class Pipeline(compiler.CompilerBase):
    replaced: ClassVar[dict[type, type]] = {typed_passes.NativeLowering: LoweringForOneOptimization}

    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.passes = [(self.replaced.get(each, each), description) for each, description in passes.passes]
        self.extend(passes)
        passes.finalize()
        return [passes]

    def extend(self, passes: Any) -> None:
        """For subclasses, to add passes."""

    def compile_extra(self, function: Any) -> Any:
        """Most of the objects that compiling makes are kept, so searching them for garbage is time lost."""
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


OPTIONS: dict[str, Any] = {"pipeline_class": Pipeline, "no_cfunc_wrapper": True}
"""For numba's decorators. By default each function is also made callable from C, which takes time."""
