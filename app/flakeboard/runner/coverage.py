"""Whether a JavaScript runner has a coverage threshold, for which it exits 1 with no word in its report."""

import json
import re
from contextlib import suppress
from pathlib import Path

from flakeboard.domain.runners import RUNNERS
from flakeboard.domain.runners.base import Coverage
from flakeboard.runner.scripts import Step, package_json

_NYC = Coverage((".nycrc*", "nyc.config.*", ".c8rc*"), r"--100\b|check-?[Cc]overage(?!\W*false)")
_BY_PROGRAM = {"nyc": _NYC, "c8": _NYC} | {
    program: runner.coverage
    for runner in RUNNERS
    if runner.coverage
    for program in runner.programs + runner.tools
}
_SWITCHED_OFF = re.compile(r"--no-coverage\b|--coverage(\.enabled)?[= ]false")


def has_threshold(step: Step) -> bool:
    command = " ".join(step.words)
    if _SWITCHED_OFF.search(command):
        return False
    for program in _BY_PROGRAM.keys() & step.names:
        signs = _BY_PROGRAM[program]
        in_package = package_json(step.folder, signs.package_key or program)
        text = "\n".join([command, json.dumps(in_package), *map(_text, _settings_files(step, signs))])
        if re.search(signs.threshold, text) and re.search(signs.measuring, text):
            return True
    return False


def _settings_files(step: Step, signs: Coverage) -> list[Path]:
    named = re.findall(r"(?:^| )(?:--config|-c)[= ](\S+)", " ".join(step.words))
    usual = [path for pattern in signs.settings for path in step.folder.glob(pattern)]
    return [*usual, *(step.folder / name for name in named)]


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(encoding="utf-8", errors="replace")
    return ""
