"""The key by which a test is recognised from one report to the next.

Keys are stored. A change to anything here splits the history of the tests that it touches.
"""

import hashlib
import re
from collections.abc import Iterable
from functools import lru_cache
from operator import add
from sys import intern

from flakeboard.domain.parsed_reports import Volatile
from flakeboard.domain.report import BatchedPasses, Report, Suite, TestCase
from flakeboard.domain.runners import RUNNERS, any_of, is_collection_error
from flakeboard.domain.runners.pytest import PytestNames, without_repeat_suffix
from flakeboard.junit.paths import portable_path, project_path
from flakeboard.junit.texts import capped_name
from flakeboard.junit.volatile import has_browser_version, without_volatile

_SEPARATOR = "\x1f"  # XML cannot hold it, so no name does
_KEY_CHARS = 200
_PLACE_BYTES = 10
UUID_MASK = "\x1euuid"

_UUID = re.compile(r"(?<![0-9a-fA-F])[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}(?![0-9a-fA-F])")
# Other hexadecimal numbers are usually the parameter itself, so only the shapes of real addresses count.
_ADDRESS = re.compile(
    r"(?<= at )0x[0-9a-fA-F]{6,16}\b"  # Python
    r"|(?<=\w:)0x[0-9a-f]{12,16}\b"  # Ruby
    r"|\b0x0{0,4}(?:7(?!f{11})[0-9a-f]{11}|5[56][0-9a-f]{10}|c00[0-9a-f]{7})\b"  # Linux and Go heaps
    r"|(?<=Lambda)(?:\$\d+)?/(?:0x[0-9a-f]+|\d+)(?:@[0-9a-f]+)?"
)
_JVM_HASH = re.compile(r"((?<![\w$])(?:[A-Z][\w$]*+;?|(?<=\[L)[\w$]++;))@[0-9a-f]{5,8}(?![\w@-]|\.\w)")
_EMBEDDED_PATH = re.compile(
    r"(?<![\w/.])(?:/(?:home|Users|root|builds|__w|workspace|var/lib|tmp)/|[A-Z]:[\\/])[^\s\]\"',)]+"
)
_SOURCE_PATH = re.compile(
    r"(?:file://|/|[A-Za-z]:[\\/]).*\.(?:[cm]?[jt]sx?|phpt?|py|rb|exs|t|bats|feature|dll|xml(?:\.dist)?)"
)
_RUN_SUFFIX = any_of(runner.run_suffix for runner in RUNNERS)
_BROWSER_VERSION = re.compile(r"(?<=[A-Za-z])\.\d+(?:_\d+)+(?=\.)")  # WebdriverIO: `chrome.123_0_6312.linux`
_PERL_ENDINGS = ("_t", ".t")
_PERL_POSITION = re.compile(r"^(?:\d+ - )?(?:L\d+: )?")
_UNSTABLE_MARKS = ("@", "/", "\\", "&", "0x")
_UUID_MIDDLE = re.compile(r"-[0-9a-fA-F]{4}-")
_VERSION_END = re.compile(r"_\d+\.")


def assign_keys(report: Report, *, strip_repeats: bool) -> None:
    """Gives each case the key that its own names imply. Cases that end up sharing one are settled later."""
    if report.runner.file_in_key:
        _normalise_files(report)
    if strip_repeats and isinstance(report.runner, PytestNames):
        report.expand_batches()
        for case in report.cases:
            case.name = without_repeat_suffix(case.name)
    _assign_keys(report.cases)
    for case in report.cases if "flakeboard" in report.first_suite else ():
        case.file = (case.detail and case.detail.source) or case.file
        case.key = namesake_key(case.key, case.occurrence) if case.occurrence > 1 else case.key


def _assign_keys(cases: Iterable[TestCase]) -> None:
    suite, classname, file = None, "", None
    suites = portable_file = prefix = ""
    is_perl = False
    for case in cases:
        if case.suite is not suite or case.classname is not classname or case.file is not file:
            suites = suites if case.suite is suite else _suites_part(case.suite)
            portable_file = portable_file if case.file is file else _file_part(case)
            suite, classname, file = case.suite, case.classname, case.file
            prefix = _prefix(suites, _class_part(case), portable_file)
            is_perl = _is_perl(case)
        name = case.name
        if is_perl or (not name.isidentifier() and _may_be_unstable(name)):
            name = _without_uuids(_name_part(case))
        key = prefix + name
        case.key = key if len(key) <= _KEY_CHARS else _shortened(key)
        if case.batched_passes:
            keys = _unmasked_keys(case.batched_passes, case.suite, suites, portable_file)
            case.batched_passes.keys = keys or _keys_one_by_one(case)


def _unmasked_keys(
    batched_passes: BatchedPasses, suite: Suite, suites: str, portable_file: str
) -> list[str] | None:
    """Their keys, made for all at once. None if some name needs more than joining to its prefix."""
    classnames = set(batched_passes.classnames)
    if _may_be_unstable(" ".join(batched_passes.names)) or any(
        name.endswith(_PERL_ENDINGS) for name in (*classnames, *suite.path[-1:])
    ):
        return None
    prefixes = {
        name: _prefix(suites, _stable_container(name, suite.report), portable_file) for name in classnames
    }
    keys = list(map(add, map(prefixes.__getitem__, batched_passes.classnames), batched_passes.names))
    return keys if max(map(len, keys)) <= _KEY_CHARS else None


def _keys_one_by_one(first: TestCase) -> list[str]:
    _assign_keys(cases := list(first.batched_cases()))
    return [case.key for case in cases]


def volatile_keys(case: TestCase) -> Volatile:
    """Tests that share the pattern are told apart by their literal keys, or else by position."""
    place, name = (_suites_part(case.suite), _class_part(case), _file_part(case)), _name_part(case)
    literal = _shortened(_joined(*place, name)) if UUID_MASK in case.key else case.key
    prefix, has_browser = _volatile_prefix(place)
    pattern = intern(_shortened(prefix + without_volatile(_without_uuids(name))))  # parameters share one
    return Volatile(literal, pattern, not (has_browser or has_browser_version(name)))


@lru_cache(maxsize=16)
def _volatile_prefix(place: tuple[str, str, str]) -> tuple[str, bool]:
    masked = (without_volatile(_without_uuids(part)) for part in place)
    return _prefix(*masked), any(map(has_browser_version, place))


def distinguished(key: str, difference: str) -> str:
    """The key of a test that would otherwise share `key` with a different one."""
    return f"{key}{_SEPARATOR}{difference}"


def namesake_key(key: str, occurrence: int) -> str:
    """The key of the second, third and so on of the tests that only their position tells apart."""
    return distinguished(key, f"#{occurrence}")


def _suites_part(suite: Suite) -> str:
    path = suite.report.runner.suite_path(suite)
    return "\x1d".join(_stable_container(without_run_suffix(name), suite.report) for name in path)


def _class_part(case: TestCase) -> str:
    return _stable_container(case.classname, case.suite.report)


def _file_part(case: TestCase) -> str:
    return portable_path(case.file) if case.file and case.runner.file_in_key else ""


def _name_part(case: TestCase) -> str:
    name = case.runner.stable_name(case.name)
    if _is_perl(case) and not isinstance(case.runner, PytestNames):
        name = _PERL_POSITION.sub("", name)
    if _SOURCE_PATH.fullmatch(name) and is_collection_error(case):
        return portable_path(name)
    if name == case.classname:
        return _stable_container(name, case.suite.report)
    return _stable_text(name) if _may_be_unstable(name) else name


def without_run_suffix(suite_name: str) -> str:
    return _RUN_SUFFIX.sub("", suite_name)


def _may_be_unstable(text: str) -> bool:
    """A quick check that spares most names the masking patterns."""
    has_mark = any(map(text.__contains__, _UNSTABLE_MARKS))
    return has_mark or bool(_UUID_MIDDLE.search(text) or ("." in text and _VERSION_END.search(text)))


def _stable_container(name: str, report: Report) -> str:
    if not _may_be_unstable(name):
        return name
    is_title = report.runner.routes_as_titles
    if not is_title and (_SOURCE_PATH.fullmatch(name) or _EMBEDDED_PATH.fullmatch(name)):
        return portable_path(name)
    name = _stable_text(name if is_title else _BROWSER_VERSION.sub("", name))
    return name.replace("\\", "/") if " " not in name else name


def _stable_text(name: str) -> str:
    name = _EMBEDDED_PATH.sub(lambda path: project_path(path[0]) or path[0], name)
    return _JVM_HASH.sub(r"\1@", _ADDRESS.sub("0x", name))


def _without_uuids(text: str) -> str:
    return _UUID.sub(UUID_MASK, text) if "-" in text else text


def _joined(*parts: str) -> str:
    return _SEPARATOR.join(parts)


def _prefix(suites: str, classname: str, file: str) -> str:
    """Hashes the suites, class and file. In full they would take most of a large upload's memory."""
    place = _without_uuids(_joined(suites, classname, file))
    digest = hashlib.blake2s(place.encode(), digest_size=_PLACE_BYTES).hexdigest()
    return digest + (UUID_MASK if UUID_MASK in place else "") + _SEPARATOR


def _shortened(key: str) -> str:
    return capped_name(key, _KEY_CHARS) + (UUID_MASK if UUID_MASK in key else "")


def _is_perl(case: TestCase) -> bool:
    return case.classname.endswith(_PERL_ENDINGS) or "".join(case.suite.path[-1:]).endswith(_PERL_ENDINGS)


def _normalise_files(report: Report) -> None:
    """Gives failures the `file` that passes have. Some runners write another, which would change the key."""
    failed = [case for case in report.cases if case.detail and case.failures]
    passed = next((case for case in report.cases if not case.results), None)
    if not failed or passed is None:
        return
    passes_have_files = any(case.file for case in report.cases if not case.results)
    for case in failed:
        case.file = (case.file or case.failures[0].file) if passes_have_files else case.suite.file
