"""Whether a function can be given a list in place of an array, which Python reads 2 to 5 times faster.

No trial call reaches every branch, so the source must show that the value is the same. Two things could
change it:

- The list itself, as in `x * 2` or `x[1:] == x[:-1]`. The function may only read the entries of the point.
- The entries, which are Python's integers and not NumPy's. The function and its helpers may only use values
  and operations that treat both alike.

One difference remains: the integers of a list are exact where NumPy's would overflow.
"""

import ast
import builtins
import collections
import fractions
import inspect
import itertools
import linecache
import math
import random
import time
from collections.abc import Iterator
from types import CodeType
from typing import Any

import numpy as np

from rsh.compiled.user_functions import reachable_values
from rsh.libraries import is_users

_READ_ANY_ARGUMENT = [zip, map, itertools.takewhile]
_READ_THEIR_FIRST = [
    *(len, sum, any, all, list, tuple, set, sorted, reversed, iter, enumerate),
    *(math.prod, collections.Counter, itertools.accumulate, itertools.groupby, itertools.pairwise),
]
_TREAT_INTEGERS_ALIKE = [
    *_READ_ANY_ARGUMENT,
    *_READ_THEIR_FIRST,
    *(abs, bool, dict, divmod, float, frozenset, int, max, min, next, pow, print, range, round, str),
    *(fractions.Fraction, time.sleep, np.abs, np.cos, np.exp, np.log, np.sin, np.sqrt),
    *(
        np.random.normal,
        np.random.rand,
        np.random.randint,
        np.random.randn,
        np.random.random,
        np.random.uniform,
    ),
    *(random.choice, random.gauss, random.randint, random.random, random.randrange, random.uniform),
    *(value for module in (math, itertools) for name, value in vars(module).items() if name[0] != "_"),
]
_METHODS = {*dir(list), *dir(set), *dir(str), *dir(collections.Counter)} - {
    *dir(np.int64),
    "format",
    "format_map",
}


def only_reads(function: Any, keywords: dict[str, Any]) -> bool:
    """Whether `function`, given `keywords`, has the same value for a list of integers as for an array."""
    return (
        _only_reads_argument(function, keywords, position=0, depth=3)
        and all(map(_is_plain, [*keywords.values(), *reachable_values([function])[1:]]))
        and _treats_integers_alike(function, point=function.__code__.co_varnames[0])
    )


def _only_reads_argument(function: Any, keywords: dict[str, Any], position: int, depth: int) -> bool:
    if not (depth and (tree := _syntax_tree(function)) and position < function.__code__.co_argcount):
        return False
    source, name = _FunctionSource(function, keywords, tree, depth), function.__code__.co_varnames[position]
    return all(source.is_read(node) for node in source.names if node.id == name)


def _treats_integers_alike(function: Any, point: str | None = None) -> bool:
    if not (tree := _syntax_tree(function)):
        return False
    source = _FunctionSource(function, {}, tree, depth=0)
    return all(source.treats_integers_alike(node, point) for node in source.nodes)


def _is_plain(value: Any) -> bool:
    """A narrower NumPy type, such as uint8, would take over a Python integer and overflow."""
    if type(value) in (list, tuple, set, frozenset):
        return all(map(_is_plain, value))
    if type(value) is dict:
        return _is_plain(list(value.items()))
    if type(value) is np.ndarray or isinstance(value, np.generic):
        return value.dtype in (np.int64, np.float64)
    if is_users(value):
        return _treats_integers_alike(value)
    return (
        type(value) in (bool, int, float, str, range, type(None))
        or (isinstance(value, type) and issubclass(value, BaseException))
        or any(value is known for known in _TREAT_INTEGERS_ALIKE)
    )


def _syntax_tree(function: Any) -> ast.FunctionDef | None:
    """None unless the function's file still holds the code that is running."""
    if not inspect.isfunction(function):
        return None
    code = function.__code__
    try:
        module = ast.parse("".join(linecache.getlines(code.co_filename, function.__globals__)))
        compiled = compile(module, code.co_filename, "exec", dont_inherit=True)
    except SyntaxError:
        return None
    lines = {each.co_firstlineno for each in _nested(compiled) if _content(each) == _content(code)}
    definitions = (node for node in ast.walk(module) if isinstance(node, ast.FunctionDef))
    return next((node for node in definitions if node.lineno in lines and node.name == code.co_name), None)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _nested(inner)


def _content(code: CodeType) -> list[Any]:
    return [
        (each.co_code, each.co_names, each.co_varnames, [c for c in each.co_consts if not inspect.iscode(c)])
        for each in _nested(code)
    ]


class _FunctionSource:
    def __init__(self, function: Any, keywords: dict[str, Any], tree: ast.FunctionDef, depth: int) -> None:
        self.globals, self.depth, self.nodes = function.__globals__, depth, list(ast.walk(tree))
        self.parent = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self.names = [node for node in self.nodes if isinstance(node, ast.Name)]
        self.arguments = {node.arg for node in self.nodes if isinstance(node, ast.arg)}
        self.integers = {name for name, value in keywords.items() if type(value) is int}
        code, stored = function.__code__, [node.id for node in self.names if isinstance(node.ctx, ast.Store)]
        self.local = {*self.arguments, *stored, *code.co_varnames, *code.co_cellvars, *code.co_freevars}

    def treats_integers_alike(self, node: ast.AST, point: str | None) -> bool:
        match node:
            case ast.Compare(ops=operators, comparators=others):
                if any(isinstance(operator, ast.Is | ast.IsNot) for operator in operators):
                    return all(isinstance(other, ast.Constant) and other.value is None for other in others)
                return self.is_used_as_truth_or_number(node)
            case ast.Attribute(value=owner, attr=name):
                return inspect.ismodule(self.resolve(owner)) or name in _METHODS
            case ast.Name(id="round"):  # NumPy rounds to decimal places in its own way.
                call = self.parent[node]
                return (
                    isinstance(call, ast.Call) and call.func is node and len(call.args + call.keywords) == 1
                )
            case ast.Name(id="str"):
                return self.spells_out_entries(self.parent[node], point)
            case ast.JoinedStr() | ast.BinOp(left=ast.Constant(value=str()), op=ast.Mod()):
                return isinstance(self.parent[self.parent[node]], ast.Raise)
        return not isinstance(node, ast.Try | ast.Match | ast.Import | ast.ImportFrom)

    def is_used_as_truth_or_number(self, node: ast.AST) -> bool:
        """The sum of two of NumPy's truth values is their `or`, so a comparison may not meet another."""
        match parent := self.parent[node]:
            case ast.If() | ast.While() | ast.Assert() | ast.UnaryOp(op=ast.Not()):
                return True
            case ast.comprehension(ifs=conditions):
                return node in conditions
            case ast.IfExp(test=test):
                return node is test
            case ast.BoolOp():
                return self.is_used_as_truth_or_number(parent)
            case ast.Call(func=callee):
                return self.resolve(callee) in (bool, int, float)
            case ast.GeneratorExp() | ast.ListComp() if isinstance(call := self.parent[parent], ast.Call):
                return self.resolve(call.func) in (sum, any, all) and len(call.args + call.keywords) == 1
            case ast.BinOp(left=left, right=right):
                return _is_number(left) or _is_number(right)
            case ast.AugAssign(target=ast.Name(id=name)) if name not in self.arguments:
                stores = [self.parent[each] for each in self.stores(name)]
                starts = [store for store in stores if not isinstance(store, ast.AugAssign)]
                return bool(starts) and all(isinstance(s, ast.Assign) and _is_number(s.value) for s in starts)
        return False

    def spells_out_entries(self, node: ast.AST, point: str | None) -> bool:
        """Whether this is `map(str, x)` or `str(entry) for entry in x`. A whole list prints otherwise."""
        match node, self.parent[node]:
            case ast.Call(func=callee, args=[_, ast.Name(id=source)]), _ if self.resolve(callee) is map:
                return source == point
            case ast.Call(args=[ast.Name(id=entry)]), (
                ast.GeneratorExp(generators=[loop]) | ast.ListComp(generators=[loop])
            ):
                names = getattr(loop.target, "id", None), getattr(loop.iter, "id", "")
                return names == (entry, point)
        return False

    def stores(self, name: str) -> list[ast.Name]:
        return [each for each in self.names if each.id == name and isinstance(each.ctx, ast.Store)]

    def is_read(self, node: ast.AST) -> bool:
        match parent := self.parent[node]:
            case ast.For() | ast.comprehension():
                return parent.iter is node
            case ast.Subscript(slice=index, ctx=ast.Load()) if parent.value is node:
                return self.is_read(parent) if isinstance(index, ast.Slice) else self.is_whole(index, set())
            case ast.Call(args=arguments) if node in arguments:
                callee, position = self.resolve(parent.func), arguments.index(node)  # type: ignore[arg-type]
                return not any(isinstance(argument, ast.Starred) for argument in arguments) and (
                    callee in _READ_ANY_ARGUMENT
                    or (callee in _READ_THEIR_FIRST and position == 0)
                    or (callee in (min, max) and len(arguments) == 1)
                    or _only_reads_argument(callee, {}, position, self.depth - 1)
                )
        return False

    def is_whole(self, node: ast.AST, assumed: set[str]) -> bool:
        match node:
            case ast.Constant(value=value):
                return type(value) is int
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return self.is_whole(operand, assumed)
            case ast.BinOp(left=left, right=right):
                return self.is_whole(left, assumed) and self.is_whole(right, assumed)
            case ast.Call(func=callee):
                return self.resolve(callee) in (len, int)
            case ast.Name(id=name) if name not in self.arguments - self.integers:
                stores = self.stores(name)
                whole = name in assumed or all(self.stores_whole(each, assumed | {name}) for each in stores)
                return whole and bool(stores or name in self.integers)
        return False

    def stores_whole(self, target: ast.Name, assumed: set[str]) -> bool:
        match self.parent[target]:
            case ast.For(iter=ast.Call(func=callee)) | ast.comprehension(iter=ast.Call(func=callee)):
                return self.resolve(callee) is range
            case ast.Assign(value=value) | ast.AugAssign(value=value):
                return self.is_whole(value, assumed)
        return False

    def resolve(self, node: ast.AST) -> Any:
        """The global object that a dotted name stands for, or None."""
        match node:
            case ast.Name(id=name) if name not in self.local:
                return self.globals.get(name, getattr(builtins, name, None))
            case ast.Attribute(value=value, attr=name) if inspect.ismodule(module := self.resolve(value)):
                return getattr(module, name, None)
        return None


def _is_number(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)
