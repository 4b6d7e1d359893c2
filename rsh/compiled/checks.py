"""numba's compiler with two more passes, which keep users' code from silently differing from Python.

Each operation is refused, or known to be the same, or guarded at run time: `rules` and `calls` say which.
What may still differ is the last digits of floats, such as those of a sum taken in another order.
"""

import re
from pathlib import Path
from typing import Any

import numba
from numba import extending, types
from numba.core import ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions
from numba.core.typed_passes import NopythonTypeInference
from numba.core.untyped_passes import InlineClosureLikes

from rsh.compiled import calls, guards, rules
from rsh.compiled.passes import Pipeline
from rsh.compiled.rules import Guard, Guards, Unsupported, Value, require
from rsh.compiled.variables import Variables, narrow_results
from rsh.libraries import is_builtin
from rsh.references import instructions

_UNSUPPORTED_INSTRUCTIONS = {
    "PUSH_EXC_INFO": "it has a `try` or `with` statement",
    "DELETE_FAST": "it has a `del` statement",
    "STORE_GLOBAL": "it assigns to a global variable",
}
_WITHOUT_RISK = ("iternext", "pair_first", "pair_second", "exhaust_iter", "build_tuple", "null", "undef")


def reason(error: Exception) -> str:
    """Why compiling failed, in one line. numba passes on only the text of an error in a called function."""
    if found := re.search(r"«(.*?)»", str(error)):
        return found[1]
    if isinstance(error, Unsupported):
        return str(error)
    cause = re.search(r"(Untyped global name|Unknown attribute|NameError: name) '[^']*'", str(error))
    return f"numba cannot compile it ({cause[0] if cause else type(error).__name__})"


def place(file: str, line: int) -> str:
    """How a reason ends if it has a place in the code."""
    return f"({Path(file).name}, line {line})"


def _refusal(text: object, location: ir.Loc) -> Exception:
    return numba.TypingError(f"«{text} {place(location.filename, location.line)}»")


class _Statements:
    """The new statements of a block. After type inference, new variables and calls need types."""

    def __init__(self, state: Any, block: ir.Block) -> None:
        self.state, self.scope, self.place = state, block.scope, block.loc
        self.body: list[ir.Stmt] = []

    def assign(self, value: Any, kind: types.Type | None = None) -> ir.Var:
        variable = self.scope.redefine("$guard", self.place)
        self.body.append(ir.Assign(value, variable, self.place))
        if kind is not None:
            self.state.typemap[variable.name] = kind
        return variable

    def call(self, function: Any, *arguments: ir.Var) -> None:
        callee = self.assign(ir.Global(function.__name__, function, self.place))
        self.assign(ir.Expr.call(callee, list(arguments), (), self.place))

    def typed_call(self, guard: Guard) -> None:
        arguments = [
            ir.Var(self.scope, each.name, self.place)
            if isinstance(each, Value)
            else self.assign(ir.Const(each, self.place), types.int64)
            for each in guard.arguments
        ]
        context = self.state.typingctx
        kind = context.resolve_value_type(guard.function)
        argument_types = tuple(types.unliteral(self.state.typemap[each.name]) for each in arguments)
        callee = self.assign(ir.Global(guard.function.__name__, guard.function, self.place), kind)
        call = ir.Expr.call(callee, arguments, (), self.place)
        self.state.calltypes[call] = context.resolve_function_type(kind, argument_types, {})
        self.assign(call, types.none)


@register_pass(mutates_CFG=True, analysis_only=False)
class GuardUnboundVariables(FunctionPass):
    """numba reads a variable without a value as zero. Each that may lack one gets a flag, which is tested."""

    _name = "rsh_guard_unbound_variables"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks, code = state.func_ir.blocks, state.func_id.func.__code__
        for instruction in instructions(code):
            if instruction.opname in _UNSUPPORTED_INSTRUCTIONS:
                raise _refusal(_UNSUPPORTED_INSTRUCTIONS[instruction.opname], state.func_ir.loc)
        for block in blocks.values():
            for expression in block.find_exprs("make_function"):
                raise _refusal("it passes a function around", expression.loc)
        doubtful = _possibly_unbound(blocks)
        if doubtful - {
            *code.co_varnames,
            *code.co_cellvars,
        }:  # Its flag would outlast a call of the function.
            raise _refusal("a variable of an inner function may have no value", state.func_ir.loc)
        first = blocks[min(blocks)]
        flags = {name: first.scope.redefine(f"{name}_is_assigned", first.loc) for name in sorted(doubtful)}
        for block in blocks.values():
            new = _Statements(state, block)
            if block is first:
                new.body += [
                    ir.Assign(ir.Const(False, block.loc), flag, block.loc) for flag in flags.values()
                ]
            for statement in block.body:
                for name in sorted(_reads(statement) & doubtful):
                    new.call(guards.assigned, flags[name])
                new.body.append(statement)
                if isinstance(statement, ir.Assign) and statement.target.name in flags:
                    new.body.append(
                        ir.Assign(ir.Const(True, block.loc), flags[statement.target.name], block.loc)
                    )
            block.body = new.body
        state.func_ir._definitions = build_definitions(blocks)
        return True


def _reads(statement: ir.Stmt) -> set[str]:
    source = statement.value if isinstance(statement, ir.Assign) else statement
    if isinstance(source, ir.Var):
        return {source.name}
    return {variable.name for variable in source.list_vars()} if isinstance(source, ir.Inst) else set()


def _possibly_unbound(blocks: dict[int, ir.Block]) -> set[str]:
    """The variables that some path reads before it has assigned them."""
    found: set[str] = set()
    assigned_before: dict[int, set[str]] = {min(blocks): set()}
    waiting = [min(blocks)]
    while waiting:
        label = waiting.pop()
        assigned = assigned_before[label].copy()
        for statement in blocks[label].body:
            found |= _reads(statement) - assigned
            if isinstance(statement, ir.Assign):
                assigned.add(statement.target.name)
        for successor in blocks[label].terminator.get_targets():
            if successor not in assigned_before or not assigned_before[successor] <= assigned:
                assigned_before[successor] = assigned & assigned_before.get(successor, assigned)
                waiting.append(successor)
    return found


@register_pass(mutates_CFG=True, analysis_only=False)
class GuardOperations(FunctionPass):
    _name = "rsh_guard_operations"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        variables = Variables(blocks, state.typemap, state.has_lists)
        for label, block in blocks.items():
            new = _Statements(state, block)
            for statement in block.body:
                try:
                    needed = list(_guards(statement, variables, state))
                    if statement is block.terminator:
                        needed += _guards_on_leaving(label, blocks, variables)
                except Unsupported as error:
                    raise _refusal(error, statement.loc) from None
                result = statement.target.name if isinstance(statement, ir.Assign) else None
                after = [guard for guard in needed if getattr(guard.arguments[0], "name", "") == result]
                for guard in needed:
                    if guard not in after:
                        new.typed_call(guard)
                new.body.append(statement)
                for guard in after:
                    new.typed_call(guard)
            block.body = new.body
        return True


def _guards_on_leaving(label: int, blocks: dict[int, ir.Block], variables: Variables) -> Guards:
    """Where branches meet, a variable is converted to the type that covers them all."""
    for successor in blocks[label].terminator.get_targets():
        for statement in blocks[successor].find_insts(ir.Assign):
            if getattr(statement.value, "op", None) == "phi":
                phi = statement.value
                for source, variable in zip(phi.incoming_blocks, phi.incoming_values, strict=True):
                    if source == label and isinstance(variable, ir.Var):
                        yield from rules.conversion(variables[variable], variables.type(statement.target))


def _guards(statement: ir.Stmt, variables: Variables, state: Any) -> Guards:
    if isinstance(statement, ir.Assign):
        result = variables[statement.target]
        if isinstance(statement.value, ir.Var):
            yield from rules.conversion(variables[statement.value], result.type)
        elif isinstance(statement.value, ir.Expr):
            if signature := state.calltypes.get(statement.value):
                _require_unconverted(types.unliteral(signature.return_type), result.type)
            yield from _expression(statement.value, result, variables)
        else:
            require(not isinstance(statement.value, ir.Yield), "it is a generator")
    elif isinstance(statement, ir.SetItem | ir.StaticSetItem):
        index = statement.index if isinstance(statement, ir.SetItem) else statement.index_var
        yield from rules.store(variables[statement.target], variables[index], variables[statement.value])
    elif isinstance(statement, ir.Return):
        result = variables[statement.value]
        if result.type == types.uint64 and not result.narrow:
            rules.require_own_type(result)
        narrow_results[state.func_id.func.__code__] |= result.narrow
        yield from rules.conversion(result, state.return_type)
    elif isinstance(statement, ir.Branch):
        rules.require_truth_value(variables[statement.cond])
    else:
        require(not isinstance(statement, ir.Print), "it prints")
        allowed = ir.Jump, ir.Del, ir.Raise, ir.StaticRaise, ir.DynamicRaise
        require(isinstance(statement, allowed), "a statement may differ in compiled code")


def _require_unconverted(computed: types.Type, stored: types.Type) -> None:
    """Type inference goes round a loop several times, and may leave a variable wider than its final value."""
    if isinstance(computed, types.Number | types.Boolean):
        is_widened = (
            isinstance(computed, types.Integer) and stored == types.int64 and computed != types.uint64
        )
        require(computed == stored or is_widened, f"a value is sometimes {computed} and sometimes {stored}")


def _expression(expression: ir.Expr, result: Value, variables: Variables) -> Guards:
    match expression.op:
        case "binop":
            yield from rules.binary(
                expression.fn, result, variables[expression.lhs], variables[expression.rhs]
            )
        case "inplace_binop":
            operands = variables[expression.lhs], variables[expression.rhs]
            yield from rules.in_place(expression.immutable_fn, result, *operands)
        case "unary":
            yield from rules.unary(expression.fn, result, variables[expression.value])
        case "getitem":
            yield from rules.subscript(variables[expression.value], variables[expression.index])
        case "static_getitem":
            if expression.index_var is not None:  # Otherwise a tuple is being unpacked.
                yield from rules.subscript(variables[expression.value], variables[expression.index_var])
        case "getattr":
            _require_known_attribute(variables[expression.value], expression.attr, result)
        case "call":
            yield from _call(expression, result, variables)
        case "getiter":
            require(not variables[expression.value].is_a(types.Set), "it iterates over a set")
        case "build_list":
            for item in expression.items:
                yield from rules.list_entry(result, variables[item])
        case "cast":
            yield from rules.conversion(variables[expression.value], result.type)
        case operation:
            require(operation in (*_WITHOUT_RISK, "phi"), "it builds a dict or a set")


def _require_known_attribute(owner: Value, name: str, result: Value) -> None:
    is_known = (
        result.is_a(types.BoundFunction)  # The call is checked.
        or owner.is_a(types.Module, types.BaseNamedTuple)
        or hasattr(owner.type, "part_class")
        or (owner.is_a(types.Array) and name in calls.ARRAY_ATTRIBUTES and not owner.may_be_list)
    )
    require(is_known, f".{name} may differ for {'a list' if owner.may_be_list else owner.type}")


def _call(call: ir.Expr, result: Value, variables: Variables) -> Guards:
    require(call.vararg is None and call.varkwarg is None, "it unpacks arguments with a star")
    arguments = [variables[each] for each in call.args]
    keywords = {name: variables[each] for name, each in dict(call.kws).items()}
    callee, kind = variables.callee(call), variables[call.func]
    is_method_of_part = kind.is_a(types.BoundFunction) and callee is not None
    # numba itself inserts calls of its own helpers, as for `np.array([... for ...])`.
    is_numbas = (getattr(callee, "__module__", None) or "").startswith("numba.")
    if is_builtin(callee) or is_numbas or extending.is_jitted(callee):
        return
    if is_method_of_part or hasattr(callee, "is_checked"):
        for argument in (*arguments, *keywords.values()):
            rules.require_own_type(argument)
    elif kind.is_a(types.BoundFunction):
        attribute = variables.definition(call.func)
        require(getattr(attribute, "op", None) == "getattr", "it passes a method around")
        yield from calls.method(
            variables[attribute.value], attribute.attr, result, [*arguments, *keywords.values()]
        )
    elif not kind.is_a(types.ExceptionClass, types.ExternalFunctionPointer):
        yield from calls.function(callee, result, arguments, keywords)


class Compiler(Pipeline):
    has_lists = False

    def extend(self, passes: Any) -> None:
        self.state.has_lists = self.has_lists
        passes.add_pass_after(GuardUnboundVariables, InlineClosureLikes)
        passes.add_pass_after(GuardOperations, NopythonTypeInference)


class CompilerWithLists(Compiler):
    """For an objective, and its helpers, of which some argument is a list."""

    has_lists = True
