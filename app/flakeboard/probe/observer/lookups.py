"""Sees a test look for a file. `os.path.exists` and its kin raise no audit event, so they are wrapped."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing `typing` would slow the start of every child
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class _Wrapped:
    """An object and not a function, since a built-in does not become a method when a class holds it."""

    def __init__(self, function: Callable[..., object], notify: Callable[[object], None]) -> None:
        self.__wrapped__ = function
        self.__name__ = self.__qualname__ = function.__name__
        self.__doc__ = function.__doc__
        self.__module__ = function.__module__
        self._notify = notify

    def __call__(self, *arguments: Any, **options: Any) -> object:
        __tracebackhide__ = True
        if arguments and options.get("dir_fd") is None:
            self._notify(arguments[0])
        return self.__wrapped__(*arguments, **options)

    def __reduce__(self) -> str | tuple[Any, ...]:
        return getattr, (_SystemModule(self.__module__), self.__name__)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)


class _SystemModule:
    """Unpickles as the named module, so that a process without the probe gets the plain function."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __reduce__(self) -> tuple[Any, ...]:
        return __import__, (self._name,)


def watch_lookups(notify: Callable[[object], None]) -> None:
    targets: list[tuple[object, str]] = [(os, "stat"), (os, "access")]
    # On Windows these are built in, and do not go through `os.stat`.
    checks = ("exists", "isfile", "isdir")
    targets += [(os.path, name) for name in checks if not hasattr(getattr(os.path, name), "__code__")]
    # Before Python 3.11, pathlib keeps a reference of its own.
    accessor = getattr(sys.modules.get("pathlib"), "_NormalAccessor", None)
    if accessor is not None:
        targets.append((accessor, "stat"))

    for owner, name in targets:
        function = getattr(owner, name)
        wrapped = _Wrapped(function, notify)
        # shutil asks these sets what `os.stat` can do.
        for able in (
            os.supports_dir_fd,
            os.supports_fd,
            os.supports_follow_symlinks,
            os.supports_effective_ids,
        ):
            if function in able:
                able.add(wrapped)
        setattr(owner, name, wrapped)
