"""The pytest plugin with which a hunt learns what a polluter leaves changed inside the interpreter.

It compares everything that modules and wider-scoped fixtures can reach, before and after the polluter, and
can put chosen parts back before the victim runs. Only names go out: no value, and no key of a dictionary.
None of the user's code is called, so a lazy proxy stays asleep. Like steering.py, it imports nothing of ours.
"""

from __future__ import annotations

import contextlib
import contextvars
import decimal
import functools
import importlib
import locale
import os
import random
import sys
import threading
import types
from collections import OrderedDict, deque
from collections.abc import Callable, Generator, Iterator, Mapping
from typing import Any, NamedTuple

import pytest

NEW_IMPORTS = "sys.modules"
DEEPEST = 5  # steps from a module's global
MOST_OBJECTS = 400_000  # the project's own come first

_OURS = ("_pytest", "pytest", "pluggy", "xdist", "coverage", "flakeboard_", "_flakeboard", "__main__")
# The book-keeping of the interpreter and of pytest.
_IGNORED = {
    *("__builtins__", "__loader__", "__spec__", "__warningregistry__", "__slotnames__", "__annotations__"),
    *("sys.path_importer_cache", "sys.last_type", "sys.last_value", "sys.last_traceback"),
    *("sys.last_exc", "$PYTEST_CURRENT_TEST"),
}
_PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes})
_CACHE: Any = type(functools.lru_cache(int))
_MISSING = object()
_STANDARD_LIBRARY = os.path.dirname(os.__file__)

Undo = Callable[[], object]


class _Setting(NamedTuple):
    read: Callable[[], Any]
    write: Callable[[Any], object]


def _settings() -> dict[str, _Setting]:
    """State that is kept outside any Python object."""
    return {
        "working directory": _Setting(os.getcwd, os.chdir),
        "locale.setlocale()": _Setting(
            functools.partial(locale.setlocale, locale.LC_ALL),
            functools.partial(locale.setlocale, locale.LC_ALL),
        ),
        "random.getstate()": _Setting(random.getstate, random.setstate),
        "sys.getrecursionlimit()": _Setting(sys.getrecursionlimit, sys.setrecursionlimit),
        **{
            f"decimal.getcontext().{name}": _Setting(
                functools.partial(lambda name: getattr(decimal.getcontext(), name), name),
                functools.partial(lambda name, value: setattr(decimal.getcontext(), name, value), name),
            )
            for name in ("prec", "rounding")
        },
    }


def _is(value: object, kind: Any) -> bool:
    """`isinstance` would ask a proxy for its `__class__`."""
    return issubclass(type(value), kind)


def _same(one: object, other: object) -> bool:
    return one is other or (type(one) is type(other) and type(one) in _PLAIN and one == other)


@functools.cache
def _layout(kind: type) -> tuple[Any, dict[str, Any]]:
    """The built-in descriptors of an instance's `__dict__`, and of its slots."""
    own, slots = None, {}
    for base in reversed(kind.__mro__):
        members = vars(base)
        if _is(members.get("__dict__"), (types.GetSetDescriptorType, types.MemberDescriptorType)):
            own = members["__dict__"]
        if base is types.CellType:
            slots["cell_contents"] = members["cell_contents"]
        if "__slots__" in members:
            slots.update(
                {name: each for name, each in members.items() if _is(each, types.MemberDescriptorType)}
            )
    return own, slots


def _namespace(owner: object) -> Any:
    if _is(owner, threading.local):
        return threading.local.__getattribute__(owner, "__dict__")  # type: ignore[arg-type]
    own = _layout(type(owner))[0]  # type: ignore[arg-type]
    return own.__get__(owner) if own else {}


def _attributes(owner: Any) -> dict[str, object]:
    found = dict(_namespace(owner))
    for name, slot in _layout(type(owner))[1].items():  # type: ignore[arg-type]
        with contextlib.suppress(AttributeError, ValueError):  # it is empty
            found[name] = slot.__get__(owner)
    if _is(owner, types.FunctionType):
        found.update(__defaults__=owner.__defaults__, __closure__=owner.__closure__)
    return found


def _set_attribute(owner: Any, name: str, value: object) -> None:
    if _is(owner, type) or name in _layout(type(owner))[1]:  # type: ignore[arg-type]
        base: Any = type if _is(owner, type) else object
        base.__delattr__(owner, name) if value is _MISSING else base.__setattr__(owner, name, value)
    else:
        _set_item(_namespace(owner), name, value)


def _set_item(mapping: Any, key: object, value: object) -> None:
    if value is _MISSING:
        del mapping[key]
    else:
        mapping[key] = value


def _reset(variable: contextvars.ContextVar[Any], earlier: Mapping[Any, object]) -> None:
    """A variable cannot be unset without its token. Its default, or else None, comes closest."""
    unset = None
    with contextlib.suppress(LookupError):
        unset = contextvars.Context().run(variable.get)
    variable.set(earlier.get(variable, unset))


def _container_type(value: object) -> Any:
    return next((kind for kind in (OrderedDict, dict, list, set, deque, tuple) if _is(value, kind)), None)


def _contents(value: Any, kind: Any) -> list[Any]:
    if kind in (OrderedDict, dict):
        return [part for pair in dict.items(value) for part in pair]
    return list(kind.__iter__(value))


def _refill(value: Any, kind: Any, contents: list[Any]) -> None:
    kind.clear(value)
    if kind in (OrderedDict, dict):
        for place in range(0, len(contents), 2):
            kind.__setitem__(value, contents[place], contents[place + 1])
    else:
        (set.update if kind is set else kind.extend)(value, contents)


def _is_ours(value: object) -> bool:
    if _is(value, types.ModuleType):
        module = _namespace(value).get("__name__")
    else:
        module = _namespace(value if _is(value, type) else type(value)).get("__module__")
    return type(module) is str and module.startswith(_OURS)


def _is_installed(root: object) -> bool:
    """Whether it is a module of Python's or of a library, and not the project's."""
    if not _is(root, types.ModuleType):
        return False
    file = _namespace(root).get("__file__")
    return type(file) is not str or "-packages" in file or file.startswith(_STANDARD_LIBRARY)


def _own_name(value: object) -> str | None:
    """Where a class was defined, which is a better name than that of a module which imported it."""
    if not _is(value, type):
        return None
    module, name = _namespace(value).get("__module__"), type.__dict__["__qualname__"].__get__(value)
    return f"{module}.{name}" if type(module) is str and "<" not in name else None


def _keys_changed(before: Mapping[Any, object], after: Mapping[Any, object]) -> list[Any]:
    return [
        key for key in {**before, **after} if not _same(before.get(key, _MISSING), after.get(key, _MISSING))
    ]


class Snapshot:
    """Shallow copies of every object within reach, each under the shortest name that leads to it."""

    def __init__(self, roots: Mapping[str, object]) -> None:
        self._modules = dict(sys.modules)
        self._environ = dict(os.environ)
        self._context = dict(contextvars.copy_context())
        self._settings = {name: (each, each.read()) for name, each in _settings().items()}
        self._objects: list[tuple[str, object, dict[str, object]]] = []
        self._containers: list[tuple[str, object, Any, list[Any]]] = []
        self._caches: list[tuple[str, Any, int]] = []
        self._seen = {id(sys.modules), id(getattr(os.environ, "_data", os.environ))}
        members = [(_is_installed(root), self._visit(name, root)) for name, root in roots.items()]
        # A module is listed once it has finished importing, so it comes before those that import from it.
        names = {id(value): name for _, named in reversed(members) for name, value in named}
        for installed in (False, True):
            level = [
                (names[id(value)], value)
                for kind, named in members
                if kind is installed
                for _, value in named
            ]
            for _ in range(DEEPEST):
                level = [child for name, value in level for child in self._visit(name, value)]

    def _visit(self, name: str, value: Any) -> list[tuple[str, object]]:
        if type(value) in _PLAIN or id(value) in self._seen or len(self._seen) > MOST_OBJECTS:
            return []
        self._seen.add(id(value))
        children: list[tuple[str, object]] = []
        with contextlib.suppress(Exception):  # changed by another thread, or an extension's odd object
            if _is_ours(value):
                return []
            name = _own_name(value) or name
            if type(value) is _CACHE:
                self._caches.append((f"{name} (cache)", value, value.cache_info().currsize))
            if kind := _container_type(value):
                contents = _contents(value, kind)
                self._containers.append((name, value, kind, contents))
                children += [(f"{name}[...]", each) for each in contents if type(each) not in _PLAIN]
            if type(value) is not kind:
                attributes = _attributes(value)
                self._objects.append((name, value, attributes))
                children += _named(name, attributes)
        return children

    def new_imports(self) -> list[str]:
        return [name for name, module in list(sys.modules.items()) if self._is_new_import(name, module)]

    def _is_new_import(self, name: str, module: object) -> bool:
        is_real = _is(module, types.ModuleType) and _namespace(module).get("__spec__") is not None
        return is_real and name not in self._modules

    def changes(self) -> dict[str, list[Undo]]:
        found: dict[str, list[Undo]] = {}
        for name, undo in (*self._process_changes(), *self._object_changes()):
            if name not in _IGNORED:
                found.setdefault(name, []).append(undo)
        return found

    def _process_changes(self) -> Iterator[tuple[str, Undo]]:
        for key in _keys_changed(self._environ, os.environ):
            yield f"${key}", functools.partial(_set_item, os.environ, key, self._environ.get(key, _MISSING))
        for key in _keys_changed(self._modules, dict(sys.modules)):
            name = NEW_IMPORTS if self._is_new_import(key, sys.modules.get(key)) else f"sys.modules[{key!r}]"
            yield name, functools.partial(_set_item, sys.modules, key, self._modules.get(key, _MISSING))
        for variable in _keys_changed(self._context, dict(contextvars.copy_context())):
            yield f"ContextVar({variable.name!r})", functools.partial(_reset, variable, self._context)
        for name, (setting, before) in self._settings.items():
            now = None
            with contextlib.suppress(OSError):  # the working directory has been deleted
                now = setting.read()
            if now != before:
                yield name, functools.partial(setting.write, before)

    def _object_changes(self) -> Iterator[tuple[str, Undo]]:
        for name, owner, before in self._objects:
            now = _attributes(owner)
            for key in _keys_changed(before, now):
                is_import = _is(now.get(key), types.ModuleType) and self._is_new_import(
                    f"{name}.{key}", now[key]
                )
                if key not in _IGNORED:
                    undo = functools.partial(_set_attribute, owner, key, before.get(key, _MISSING))
                    yield NEW_IMPORTS if is_import else _attribute_name(name, key), undo
        for name, value, kind, contents in self._containers:
            latest = _contents(value, kind)
            if len(latest) != len(contents) or not all(map(_same, contents, latest)):
                yield name, functools.partial(_refill, value, kind, contents)
        for name, cache, size in self._caches:
            if cache.cache_info().currsize != size:
                yield name, cache.cache_clear


def _attribute_name(owner: str, key: object) -> str:
    """Some objects keep data in their `__dict__`, under keys that are values."""
    return f"{owner}.{key}" if type(key) is str and key.isidentifier() else f"{owner}[...]"


def _named(owner: str, attributes: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    for key, value in attributes.items():
        if (
            type(value) not in _PLAIN
            and key not in _IGNORED
            and (name := _attribute_name(owner, key)) not in _IGNORED
        ):
            yield name, value


def pytest_configure(config: pytest.Config) -> None:
    steering = config.pluginmanager.get_plugin("flakeboard-hunt")
    if steering is not None:
        config.pluginmanager.register(Undoing(steering))


class Undoing:
    """Follows the plan's `polluter`, a test or a file, and then undoes the changes that `undo` names.

    With no `undo`, that is all but the new imports. `preload` lists modules to import beforehand, so that
    changes to them can be seen.
    """

    def __init__(self, steering: Any) -> None:
        self._tell = steering.tell
        self._plan = steering.plan
        self._is_following = False
        self._snapshot: Snapshot | None = None
        self._fixtures: dict[str, object] = {}
        self._victim_uses: list[str] = []

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Iterator[None]:
        self._begin(collector.nodeid)
        self._catch_up()
        yield
        self._end(collector.nodeid)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if item.nodeid == self._plan["test"]:
            self._victim_uses = getattr(item, "fixturenames", [])

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Iterator[None]:
        self._begin(item.nodeid)
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        """What a fixture that both tests share sets up is no leak. What the polluter does to its value is."""
        same_file = self._plan["polluter"].partition("::")[0] == self._plan["test"].partition("::")[0]
        lasts = fixturedef.scope in ("session", "package") or (fixturedef.scope != "function" and same_file)
        is_shared = lasts and fixturedef.argname in self._victim_uses
        if not is_shared:
            self._catch_up()
        made = yield
        if is_shared and not made.excinfo:
            self._fixtures[f"fixture {fixturedef.argname}"] = made.get_result()
            self._snapshot = None

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Iterator[None]:
        self._catch_up()
        yield

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Iterator[None]:
        yield
        self._end(item.nodeid)

    def _begin(self, nodeid: str) -> None:
        if nodeid != self._plan["polluter"]:
            return
        self._is_following = True
        stem = os.path.splitext(os.path.basename(nodeid.partition("::")[0]))[0]
        for name in self._plan["preload"]:
            with contextlib.suppress(Exception):
                if name.rpartition(".")[2] != stem:
                    importlib.import_module(name)

    def _catch_up(self) -> None:
        """A snapshot is slow, so it waits until the shared fixtures have been set up."""
        if self._is_following and self._snapshot is None:
            self._snapshot = Snapshot({**sys.modules, **self._fixtures})

    def _end(self, nodeid: str) -> None:
        if nodeid != self._plan["polluter"]:
            return
        snapshot, self._snapshot, self._is_following = self._snapshot, None, False
        if snapshot is None:
            return
        changes, imported = snapshot.changes(), snapshot.new_imports()
        wanted = self._plan["undo"]
        undone = [name for name in changes if (name != NEW_IMPORTS if wanted is None else name in wanted)]
        for undo in (undo for name in undone for undo in changes[name]):
            with contextlib.suppress(Exception):
                undo()
        self._tell("undone", names=undone, imported=imported)
