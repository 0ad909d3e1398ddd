"""The variables behind each change of environment that a recipe may name."""

import functools
import os
import subprocess
import zoneinfo
from collections.abc import Mapping
from pathlib import Path

from flakeboard.domain.errors import InvalidError
from flakeboard.domain.hunts.recipe import EnvironmentChange, Recipe

# Between them, these two are on another date than UTC at every hour. The second form needs no zone files.
_ZONES = {
    EnvironmentChange.TIME_ZONE_EAST: ("Pacific/Kiritimati", "LINT-14"),
    EnvironmentChange.TIME_ZONE_WEST: ("Pacific/Pago_Pago", "SST11"),
}
# Each writes a decimal comma, and Turkish has case rules of its own.
_FOREIGN_LANGUAGES = ("tr_TR", "de_DE", "fr_FR", "es_ES", "pt_BR", "ru_RU")

_SETTINGS_FOLDERS = {
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "XDG_CACHE_HOME": ".cache",
}
# Toolchains that live in HOME stay where they are, or the command would fail before it reached the test.
_TOOLCHAINS = {
    "PYTHONUSERBASE": ".local",
    "PYENV_ROOT": ".pyenv",
    "UV_CACHE_DIR": ".cache/uv",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
    "POETRY_CACHE_DIR": ".cache/pypoetry",
    "HATCH_DATA_DIR": ".local/share/hatch",
    "WORKON_HOME": ".local/share/virtualenvs",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
    "CARGO_HOME": ".cargo",
    "RUSTUP_HOME": ".rustup",
    "GOPATH": "go",
    "GOCACHE": ".cache/go-build",
    "GRADLE_USER_HOME": ".gradle",
    "NUGET_PACKAGES": ".nuget/packages",
    "RBENV_ROOT": ".rbenv",
    "VOLTA_HOME": ".volta",
    "COREPACK_HOME": ".cache/node/corepack",
    "npm_config_cache": ".npm",
    "PLAYWRIGHT_BROWSERS_PATH": ".cache/ms-playwright",
}


def available_changes() -> tuple[EnvironmentChange, ...]:
    if os.name == "nt":  # where the time zone and the locale are not a process's to choose
        return (EnvironmentChange.CLEAN_HOME,)
    return tuple(
        change
        for change in EnvironmentChange
        if change is not EnvironmentChange.FOREIGN_LOCALE or _foreign_locale()
    )


def variables(recipe: Recipe) -> dict[str, str]:
    """All that a recipe sets, apart from the folders of `empty_home`."""
    found = {} if recipe.hash_seed is None else {"PYTHONHASHSEED": str(recipe.hash_seed)}
    for change in recipe.environment:
        if change not in available_changes():
            raise InvalidError(f"This machine cannot provide `{change}`. Replay the recipe on one that can.")
        if change in _ZONES:
            name, rule = _ZONES[change]
            found["TZ"] = name if any(Path(root, name).is_file() for root in zoneinfo.TZPATH) else rule
        elif change is EnvironmentChange.ASCII_LOCALE:
            found |= {"LC_ALL": "C", "PYTHONUTF8": "0"}  # or Python would use UTF-8 regardless
        elif change is EnvironmentChange.FOREIGN_LOCALE:
            found["LC_ALL"] = _foreign_locale()
    return found


def empty_home(environ: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Makes a home and a temporary folder inside `folder`, and returns the variables that point there."""
    home, temporary = folder / "home", folder / "tmp"
    home.mkdir()
    temporary.mkdir()
    real = Path(environ.get("HOME") or Path.home())
    return {
        **{
            name: str(real / at)
            for name, at in _TOOLCHAINS.items()
            if name not in environ and (real / at).is_dir()
        },
        **{name: str(home / at) for name, at in _SETTINGS_FOLDERS.items() if name in environ},
        **dict.fromkeys(("HOME", "USERPROFILE"), str(home)),
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary)),
    }


@functools.cache
def _foreign_locale() -> str:
    """An installed one, or nothing: naming one that is missing would cause failures of our own making."""
    try:
        listed = subprocess.run(["locale", "-a"], capture_output=True, timeout=10, check=False).stdout
    except (OSError, subprocess.SubprocessError):
        return ""
    names = [name for name in listed.decode(errors="replace").split() if "utf" in name.lower()]
    return next((name for wanted in _FOREIGN_LANGUAGES for name in names if name.startswith(wanted)), "")
