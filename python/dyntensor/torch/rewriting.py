"""Rewrites the loops and assertions of Python functions, for as long as they are traced."""

from __future__ import annotations

import ast
import copy
import gc
import linecache
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import CodeType, FunctionType
from typing import Any

from dyntensor.torch import steps
from dyntensor.torch.diagnostics import is_users

_LOOP = """
{loop} = {loops}.Loop(ITERABLE, {names}, {assigned})
if not {loop}.is_dynamic:
    for TARGET in {loop}.iterable:
        BODY
else:
    while True:
        {loop}_goes_on = {loop}.advance({builtins}.locals())
        {updates}
        if not {loop}_goes_on:
            break
        TARGET = {loop}.item
        BODY
"""
#: A loop with one of these is left as it is.
_ESCAPES = (ast.Break, ast.Return, ast.Yield, ast.YieldFrom, ast.Await, ast.Delete, ast.NamedExpr)


def spell_module(name: str) -> str:
    """Returns an expression for a module that needs nothing of a function's globals."""
    return f"__import__('importlib').import_module({name!r})"


_MODULES = {
    "loops": spell_module("dyntensor.torch.loops"),
    "steps": spell_module("dyntensor.torch.steps"),
    "builtins": spell_module("builtins"),
}


def _contains(node: ast.AST, *kinds: type) -> bool:
    return any(isinstance(each, kinds) for each in ast.walk(node))


class _Filler(ast.NodeTransformer):
    def __init__(self, parts: Mapping[str, Any]) -> None:
        self._parts = parts

    def visit_Expr(self, node: ast.Expr) -> Any:  # noqa: ANN401 - a node or several.
        is_body = isinstance(node.value, ast.Name) and node.value.id in self._parts
        return self.visit(node.value) if is_body else self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> Any:  # noqa: ANN401 - a node or several.
        return copy.deepcopy(self._parts.get(node.id, node))


def _fill(template: str, at: Any, texts: Mapping[str, object] = {}, **parts: object) -> Any:  # noqa: ANN401
    """Returns the statements of a template, located at a node, with `parts` for its capitals."""
    tree = ast.parse(template.format(**_MODULES, **texts))
    for node in ast.walk(tree):
        ast.copy_location(node, at)
    return _Filler(parts).visit(tree).body


class _Rewriter(ast.NodeTransformer):
    def __init__(self, codes: Mapping[tuple[str, int], CodeType]) -> None:
        self._codes = codes
        #: The local variables of the function that is being rewritten.
        self._locals: set[str] | None = None

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
        code = self._codes.get((node.name, line))
        outer, self._locals = self._locals, None
        if code and not _contains(node, ast.Global, ast.Nonlocal):
            self._locals = {*code.co_varnames, *code.co_cellvars}
        self.generic_visit(node)
        self._locals = outer
        return node

    def visit_For(self, node: ast.For) -> Any:  # noqa: ANN401 - a node or several.
        parts = [node.target, *node.body]
        mentions = [n for part in parts for n in ast.walk(part) if isinstance(n, ast.Name)]
        is_plain = not node.orelse and not _contains(node, *_ESCAPES)
        self.generic_visit(node)
        if self._locals is None or not is_plain:
            return node
        loop, names = f"_loop_{node.lineno}_{node.col_offset}", sorted({n.id for n in mentions})
        updates = (
            f"if {name!r} in {loop}.values: {name} = {loop}.values[{name!r}]"
            for name in names
            if name in self._locals
        )
        assigned = sorted({n.id for n in mentions if isinstance(n.ctx, ast.Store)})
        texts = {"loop": loop, "names": names, "assigned": assigned}
        texts["updates"] = "\n        ".join(updates)
        return _fill(_LOOP, node, texts, ITERABLE=node.iter, TARGET=node.target, BODY=node.body)

    def visit_ListComp(self, node: ast.ListComp) -> Any:  # noqa: ANN401 - a node.
        is_plain = len(node.generators) == 1 and not _contains(node, *_ESCAPES)
        self.generic_visit(node)
        (generator, *_), iterable = node.generators, node.generators[0].iter
        if not is_plain or generator.ifs or generator.is_async:
            return node
        generator.iter = ast.copy_location(ast.Name("_items", ast.Load()), iterable)
        template = "{loops}.collect(lambda _items: LIST, ITERABLE)"
        return _fill(template, node, LIST=node, ITERABLE=iterable)[0].value

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        callee = node.func
        if isinstance(callee, ast.Name) and callee.id in steps.FUNCTION_NAMES:
            node.func = _fill("{steps}.get_function(CALLEE)", callee, CALLEE=callee)[0].value
        elif isinstance(callee, ast.Attribute) and callee.attr in steps.METHOD_NAMES:
            template = f"{{steps}}.get_method(OWNER, {callee.attr!r})"
            node.func = _fill(template, callee, OWNER=callee.value)[0].value
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        return self._require(node, True, node.msg or node.test)

    def visit_If(self, node: ast.If) -> ast.AST:
        is_check = len(node.body) == 1 and isinstance(node.body[0], ast.Raise)
        return self._require(node, False, node.body[0]) if is_check else self.generic_visit(node)

    def _require(self, node: ast.Assert | ast.If, is_true: bool, reason: ast.AST) -> ast.AST:
        text = reason.value if isinstance(reason, ast.Constant) else ast.unparse(reason)
        message = ast.copy_location(ast.Constant(str(text)), node)
        self.generic_visit(node)
        test = node.test
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            template, test = f"not {{loops}}.require(TEST, {not is_true}, MESSAGE)", test.operand
        else:
            template = f"{{loops}}.require(TEST, {is_true}, MESSAGE)"
        node.test = _fill(template, node, TEST=test, MESSAGE=message)[0].value
        return node


def _walk_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _walk_code(constant)


def _compile_file(tree: ast.Module, file: str) -> dict[tuple[str, int], CodeType]:
    """Of functions that share a name and a line, this has the outermost."""
    codes = _walk_code(compile(tree, file, "exec", dont_inherit=True))
    return {(code.co_name, code.co_firstlineno): code for code in reversed(list(codes))}


def _find_functions(run: Callable[[], object]) -> list[FunctionType]:
    """Returns the functions outside PyTorch that `run` calls."""
    called: set[CodeType] = set()
    profiler = sys.getprofile()
    sys.setprofile(lambda frame, event, _: called.add(frame.f_code))
    try:
        run()
    finally:
        sys.setprofile(profiler if callable(profiler) else None)
    codes = [code for code in called if is_users(code.co_filename)]
    return [each for each in gc.get_referrers(*codes) if isinstance(each, FunctionType)]


def rewrite(run: Callable[[], object]) -> dict[FunctionType, CodeType]:
    """Returns new code for what `run` calls, where the source is at hand and has not changed."""
    by_file: dict[str, list[FunctionType]] = {}
    for function in _find_functions(run):
        by_file.setdefault(function.__code__.co_filename, []).append(function)
    rewritten = {}
    for file, members in by_file.items():
        try:
            tree = ast.parse("".join(linecache.getlines(file, members[0].__globals__)))
            old = _compile_file(tree, file)
            new = _compile_file(ast.fix_missing_locations(_Rewriter(old).visit(tree)), file)
        except SyntaxError:
            continue
        for function in members:
            code = function.__code__
            key = code.co_name, code.co_firstlineno
            if old.get(key) == code and key in new and new[key].co_freevars == code.co_freevars:
                rewritten[function] = new[key]
    return rewritten


@contextmanager
def replace_code(codes: Mapping[FunctionType, CodeType]) -> Iterator[None]:
    """Unlike replacing the functions, this reaches all who refer to them."""
    originals = {function: function.__code__ for function in codes}
    try:
        for function, code in codes.items():
            function.__code__ = code
        yield
    finally:
        for function, code in originals.items():
            function.__code__ = code
