"""Type inference that remembers.

numba finds the type of each `a + b` by trying every definition of `+`, again in each round of inference and
once more when it emits the code. Here each search is made once.
"""

import functools
import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import NopythonTypeInference
from numba.extending import is_jitted


def call_signature(context: Any, function: types.Function, arguments: tuple[types.Type, ...]) -> Any:
    """Like numba's own search, this also tells `function` which definition to use for these types."""
    signature, definition = _search(context, function, arguments, ConfigStack.top_or_none())
    function._impl_keys[signature.args] = definition
    return signature


@functools.cache
def _search(context: Any, function: types.Function, arguments: tuple[types.Type, ...], flags: Any) -> Any:
    """A definition that is compiled for the purpose depends on its caller's flags."""
    signature = context.resolve_function_type(function, arguments, {})
    return signature, function.get_impl_key(signature)


class _RememberingContext:
    """Stands in for numba's typing context, which all compiled code in the process shares."""

    def __init__(self, context: Any) -> None:
        self.context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self.context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if type(function) is not types.Function or keywords:
            return self.context.resolve_function_type(function, arguments, keywords)
        return call_signature(self.context, function, tuple(arguments))

    def resolve_value_type(self, value: Any) -> types.Type:
        """See `jit.cached_or_helper`."""
        return self.context.resolve_value_type(
            getattr(value, "as_helper", value) if is_jitted(value) else value
        )

    def resolve_setitem(self, *arguments: types.Type) -> Any:
        return call_signature(self.context, self.context.resolve_value_type(operator.setitem), arguments)


@register_pass(mutates_CFG=True, analysis_only=False)
class RememberingInference(NopythonTypeInference):
    _name = "rsh_remembering_inference"

    def run_pass(self, state: Any) -> bool:
        context = state.typingctx
        state.typingctx = _RememberingContext(context)
        try:
            return super().run_pass(state)
        finally:
            state.typingctx = context


class RememberingLowering(Lower):
    def lower_binop(self, result_type: types.Type, expression: Any, operation: Any) -> Any:
        if operation in (operator.pow, operator.ipow):  # numba has other code for constant exponents.
            return super().lower_binop(result_type, expression, operation)
        context, builder, inferred = self.context, self.builder, self.fndesc.calltypes[expression]
        operands = [
            context.cast(builder, self.loadvar(operand.name), self.typeof(operand.name), kind)
            for operand, kind in zip((expression.lhs, expression.rhs), inferred.args, strict=True)
        ]
        function = context.typing_context.resolve_value_type(operation)
        emit = context.get_function(function, call_signature(context.typing_context, function, inferred.args))
        return context.cast(builder, emit(builder, operands), inferred.return_type, result_type)

    def alloca_lltype(self, name: str, llvm_type: Any, datamodel: Any = None) -> Any:
        """numba measures each variable for debuggers, even without being asked to support them."""
        if self.context.enable_debuginfo:
            return super().alloca_lltype(name, llvm_type, datamodel)
        return cgutils.alloca_once(self.builder, llvm_type, name=name)
