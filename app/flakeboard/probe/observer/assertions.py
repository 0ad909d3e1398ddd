"""Counts the checks that a test executes, by adding a counter before each as pytest imports its module.

pytest's own `pytest_assertion_pass` hook will not do: it calls `repr` on what is compared, which can fail a
passing test, and it stays silent for modules whose bytecode is cached.
"""

from __future__ import annotations

import ast
import contextlib
import hashlib
import marshal
import os
import re
import sys
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import pytest

# No identifier, so it cannot clash with the user's names. Code that skips pytest's own "@py" names skips it.
_COUNTER = "@py_checks"
_CACHE_FORMAT = 3  # raise it with any change to what is counted
# unittest's assertEqual, mock's assert_called, numpy's assert_allclose, and a project's own helpers.
_CHECKING_CALL = re.compile(r"_?assert|(raises|warns|deprecated_call|RaisesGroup)$")
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")

# A plain list, so that a test's function can still be pickled with its globals. There is one for the whole
# process, since a second session finds the first one's modules already imported.
_count = [0]


def _is_checking_call(node: ast.AST) -> bool:
    if isinstance(node, ast.Await):
        node = node.value
    if not isinstance(node, ast.Call):
        return False
    name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
    return bool(_CHECKING_CALL.match(name)) or _is_checking_call(getattr(node.func, "value", node.func))


def _is_check(node: ast.AST) -> bool:
    if isinstance(node, (ast.With, ast.AsyncWith)):
        return any(_is_checking_call(item.context_expr) for item in node.items)
    return isinstance(node, ast.Assert) or (isinstance(node, ast.Expr) and _is_checking_call(node.value))


def _increment_at(check: ast.stmt) -> ast.stmt:
    line, column = check.lineno, check.col_offset
    at: dict[str, Any] = {"lineno": line, "end_lineno": line, "col_offset": column, "end_col_offset": column}
    cell = ast.Subscript(ast.Name(_COUNTER, ast.Load(), **at), ast.Constant(0, **at), ast.Store(), **at)
    increment = ast.AugAssign(cell, ast.Add(), ast.Constant(1, **at), **at)
    # A function's code may be run with other globals, as it is when dill sends it to another process.
    elsewhere = ast.ExceptHandler(ast.Name("NameError", ast.Load(), **at), None, [ast.Pass(**at)], **at)
    return ast.Try([increment], [elsewhere], [], [], **at)


def _add_counters(node: ast.AST) -> None:
    for name in _BLOCKS:
        block = getattr(node, name, None)
        if block:
            counted = []
            for statement in block:
                _add_counters(statement)
                counted += [_increment_at(statement), statement] if _is_check(statement) else [statement]
            block[:] = counted


def _private_cache(temporary: str) -> Path | None:
    """A folder outside the checkout that only this user can write to, since what it holds gets executed."""
    user = os.getuid() if hasattr(os, "getuid") else 0
    folder = Path(temporary, f"flakeboard-bytecode-{user}")
    try:
        if not sys.dont_write_bytecode:
            folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
    except OSError:
        return None
    return folder if os.name == "nt" or (status.st_uid == user and not status.st_mode & 0o077) else None


class AssertionCounter:
    """Takes over the loading of test modules from this session's import hook, which is private to pytest."""

    def __init__(self, config: pytest.Config, temporary: str) -> None:
        from _pytest.assertion.rewrite import rewrite_asserts

        self._rewrite = rewrite_asserts
        self._config = config
        hook: Any = config.pluginmanager.rewrite_hook
        self._rewritten: dict[str, Path] = hook._rewritten_names
        self._load_plainly = hook.exec_module
        self._cache = _private_cache(temporary)
        hook.exec_module = self._load

    @property
    def total(self) -> int:
        return _count[0]

    def covers(self, item: pytest.Item) -> bool:
        """Whether the test's own code has counters. A doctest's or an inherited test's may not."""
        function = getattr(item, "function", None)
        return hasattr(sys.modules.get(getattr(function, "__module__", "")), _COUNTER) or (
            _COUNTER in getattr(function, "__globals__", ())
        )

    def _load(self, module: ModuleType) -> None:
        __tracebackhide__ = True
        path = getattr(module.__spec__, "origin", "")
        try:
            code = self._code_of(path)
        except Exception:
            code = None  # a syntax error, say, which pytest should report in its own way
        if code is None:
            self._load_plainly(module)
            return
        self._rewritten[module.__name__] = Path(path)
        module.__dict__[_COUNTER] = _count
        exec(code, module.__dict__)

    def _code_of(self, path: str) -> CodeType | None:
        source = Path(path).read_bytes()
        if b"PYTEST_DONT_REWRITE" in source:
            return None
        if self._cache is None:
            return self._compile(path, source)
        pass_hook = self._config.getini("enable_assertion_pass_hook")
        compiler = (path, MAGIC_NUMBER, pytest.__version__, sys.flags.optimize, pass_hook, _CACHE_FORMAT)
        entry = self._cache / hashlib.sha256(ascii(compiler).encode()).hexdigest()
        digest = hashlib.sha256(source).digest()
        with contextlib.suppress(OSError, ValueError, EOFError):
            cached = entry.read_bytes()
            if cached.startswith(digest):
                loaded: CodeType = marshal.loads(cached[len(digest) :])
                return loaded
        code = self._compile(path, source)
        if not sys.dont_write_bytecode:
            with contextlib.suppress(OSError):
                draft = entry.with_suffix(f".{os.getpid()}")
                draft.write_bytes(digest + marshal.dumps(code))
                draft.replace(entry)
        return code

    def _compile(self, path: str, source: bytes) -> CodeType:
        tree = ast.parse(source, filename=path)
        _add_counters(tree)
        self._rewrite(tree, source, path, self._config)
        return compile(tree, path, "exec", dont_inherit=True)
