"""Optimises a function and all its helpers together, once.

On its own numba optimises each helper and makes machine code of it, then copies it into each caller and does
both again, at every level of calls. Only the outermost copy ever runs. Here a helper remains LLVM code, which
is copied straight into the function that Python calls.

That function keeps its copies to itself. Otherwise all copies have one name, and the first that a process has
loaded serves every caller. With `fastmath` they round differently, so results would depend on what was called
before, and on whether it came from the cache. The copies also get another name: the optimiser may change an
internal function's arguments, and yet LLVM's loader would bind later code to it that calls the original.
"""

import uuid
from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import NativeLowering

from rsh.compiled.inference import RememberingLowering

_MANGLED = "_ZN"
"""The names of compiled Python functions begin so, and those of numba's runtime do not."""


class _Library(JITCodeLibrary):
    """The code of a function, to which `finalize` adds that of its callees."""

    counts_references = True
    _linking_libraries: list[Any]

    def _optimize_functions(self, module: Any) -> None:
        """numba also sets up its passes for each function that is only declared."""
        module.data_layout = self.codegen._data_layout
        if module.name == "wrapper":  # It unpacks Python's arguments, and is inlined nowhere.
            return
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self.codegen._function_pass_manager()
                passes.run(function, builder)

    def finalize(self) -> None:
        helpers = _helpers_of(self)
        for helper in helpers:
            self._final_module.link_in(helper.own_code, preserve=True)
        callees = [callee for caller in (self, *helpers) for callee in caller._linking_libraries]
        own_callees = self._linking_libraries
        self._linking_libraries = [callee for callee in callees if not isinstance(callee, _Helper)]
        super().finalize()
        self._linking_libraries = own_callees
        for helper in helpers:
            self.codegen.set_env(*helper.environment)

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr and function.name.startswith(_MANGLED):
                function.linkage = Linkage.internal
                function.name += ".copy"
        for variable in self._final_module.global_variables:
            if variable.name.startswith("numba.dynamic.globals."):  # `portable` gives these new values.
                variable.name += f".{uuid.uuid4().hex}"
        if self.counts_references:  # numba begins with a further round, to remove most of the counting.
            super()._optimize_final_module()
        else:
            passes, builder = self.codegen._module_pass_manager()
            passes.run(self._final_module, builder)


class _Helper(_Library):
    """The code of a function that only compiled code calls."""

    def set_aside(self, environment_name: str, environment: Any) -> None:
        """Keep the code for callers. numba's environment holds the Python objects that it refers to."""
        self.environment = environment_name, environment
        self.own_code = self._final_module.clone()
        for function in self.own_code.functions:
            if function.linkage == Linkage.external and not function.is_declaration:
                function.linkage = Linkage.linkonce_odr

    def _ensure_finalized(self) -> None:
        """numba asks for this as soon as it meets a call."""

    def _get_module_for_linking(self) -> Any:
        """A caller that numba compiles in its usual way gets a helper that is finalised in the usual way."""
        if not self._finalized:
            self.finalize()
            self.codegen.set_env(*self.environment)
        return super()._get_module_for_linking()


def _helpers_of(library: _Library) -> list[_Helper]:
    """Callers come before callees, since the linker takes only functions that are already referred to."""
    callees_first: dict[_Helper, None] = {}

    def visit(caller: _Library) -> None:
        for callee in caller._linking_libraries:
            if isinstance(callee, _Helper) and callee not in callees_first:
                visit(callee)
                callees_first[callee] = None

    visit(library)
    return list(reversed(callees_first))


@register_pass(mutates_CFG=True, analysis_only=False)
class LoweringForOneOptimization(NativeLowering):
    _name = "rsh_lowering_for_one_optimization"
    lowering_class = RememberingLowering

    def run_pass(self, state: Any) -> bool:
        is_helper = state.flags.no_cpython_wrapper and state.flags.no_cfunc_wrapper
        kind = _Helper if is_helper else _Library
        state.library = library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
        library.counts_references = state.flags.nrt
        library.enable_object_caching()
        if not is_helper:
            return super().run_pass(state)
        state.flags.no_compile = True
        super().run_pass(state)
        library.set_aside(state.targetctx.get_env_name(state.cr.fndesc), state.cr.env)
        # numba files a function under its entry point, which must be a built-in method, and a new one.
        entry_point = library.__sizeof__
        state.targetctx.insert_user_function(entry_point, state.cr.fndesc, [library])
        state.cr = state.cr._replace(cfunc=entry_point)
        return True
