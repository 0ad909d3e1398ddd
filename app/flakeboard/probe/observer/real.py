"""The operating system's own functions, out of reach of a test's mocks and fake file systems.

Calling `os.getcwd` by that name could use up a mock's answers, and so change an outcome.
"""

import os
import sys
from io import FileIO

_system = sys.modules[os.name]


class Real:
    access = staticmethod(_system.access)
    getcwd = staticmethod(_system.getcwd)
    getpid = staticmethod(_system.getpid)
    stat = staticmethod(_system.stat)
    fspath = staticmethod(os.fspath)
    dirname: "staticmethod[[str], str]" = staticmethod(os.path.dirname)
    isabs = staticmethod(os.path.isabs)
    join = staticmethod(os.path.join)
    normcase: "staticmethod[[str], str]" = staticmethod(os.path.normcase)
    normpath: "staticmethod[[str], str]" = staticmethod(os.path.normpath)
    File = FileIO


def status_of(path: str) -> "os.stat_result | None":
    try:
        status: os.stat_result = Real.stat(path)
    except (OSError, ValueError):
        return None
    return status
