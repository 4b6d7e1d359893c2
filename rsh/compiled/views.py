"""Methods of parts that return one of their arrays, or a slice of one.

Where references are not counted, numba lets a function return no array but its own argument, since it cannot
tell who would keep that alive. A part's arrays outlive the compiled call, so for them this is no concern.
"""

from typing import Any, TypeVar

from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import NopythonTypeInference

from rsh.compiled.inference import RememberingInference
from rsh.compiled.passes import Pipeline

Method = TypeVar("Method")


@register_pass(mutates_CFG=True, analysis_only=False)
class InferenceAllowingViews(RememberingInference):
    _name = "rsh_inference_allowing_views"

    def run_pass(self, state: Any) -> bool:
        context = state.targetctx
        state.targetctx = context.subtarget(enable_nrt=True)
        try:
            return super().run_pass(state)
        finally:
            state.targetctx = context


class PipelineAllowingViews(Pipeline):
    replaced = Pipeline.replaced | {NopythonTypeInference: InferenceAllowingViews}


def returns_view(method: Method) -> Method:
    method.jit_options = {"pipeline_class": PipelineAllowingViews}  # type: ignore[attr-defined]
    return method
