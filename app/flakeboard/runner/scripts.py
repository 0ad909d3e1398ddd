"""Reads a command as the steps that it runs, through shells, script files and `package.json`.

The last step is the one whose exit code is the command's. What cannot be read stays one step.
"""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from flakeboard.runner.settings_files import LONGEST_TEXT, package_json, text_of
from flakeboard.runner.steps import KNOWN, PACKAGE_MANAGERS, SHELLS, CommandStep, program_name

_Script = tuple[str, Path, Sequence[str]]  # its text, its folder and its arguments
_Command = tuple[str, list[str]]  # the operator before a command or pipeline, and its words

_DEEPEST = 5  # scripts that call scripts
_FILTERS = {"tee", "cat", "go-junit-report"}
_END_OF_SUBSHELL = [")"]
# A trap, or a group of commands that is negated or piped into.
_REPLACES_THE_CODE = re.compile(r"\btrap\s|(?:!|(?<!\|)\|)\s*[({]")
# Ways to act on any step's exit code: a variable, a keyword, a function, `|| exit`, or a group.
_READS_A_CODE = re.compile(
    r"\$\{?(?:\?|PIPESTATUS)|(?<![^\s;&|(])(?:!|if|elif|while|until|wait|function|ERR)(?!\w| +(?:\[|test\b))"
    r"|\w *\(\)|\|\|\s*(?:[{(]|exit\b(?! +[1-9]))|[;\n]\s*(?:[})]|fi|done|esac)[^;\n]*(?:&&|\|\|)"
)


def steps_of(command: Sequence[str], folder: Path) -> list[CommandStep]:
    given = CommandStep(command, folder)
    return list(_expanded(given, _DEEPEST)) or [given]


def _expanded(step: CommandStep, depth: int) -> Iterator[CommandStep]:
    step = step.unwrapped()
    # As in `sh gradlew`, `yarn run jest` or `pnpm exec jest`.
    start = 2 if step.program == "yarn" and "run" in step.words[1:2] else 1
    starts_known = any(program_name(word) in KNOWN for word in step.words[start : start + 1])
    if not (depth and step.words):
        yield step
    elif script := _shell_script(step) or _package_script(step):
        yield from _steps_in(script, step, depth - 1)
    elif starts_known and step.program in PACKAGE_MANAGERS | SHELLS:
        yield from _expanded(step.behind(start), depth - 1)
    else:
        yield step


def _steps_in(script: _Script, caller: CommandStep, depth: int) -> Iterator[CommandStep]:
    text, start, arguments = script
    folder, commands = start, list(_split(text, arguments))
    reads_a_code = caller.branches or bool(_READS_A_CODE.search(text))
    replaced = len(text) >= LONGEST_TEXT or bool(_REPLACES_THE_CODE.search(text))
    step = caller
    for (_, words), branches in zip(commands, _branching(commands), strict=True):
        if words == _END_OF_SUBSHELL:
            folder = start
            continue
        step = replace(caller, branches=reads_a_code or branches)
        first, *piped = [list(part) for is_bar, part in groupby(words, "|".__eq__) if not is_bar] or [words]
        others = [part for part in piped if not _is_filter(part, folder)]
        for part in (first, *others):
            yield from _expanded(replace(step, words=part, folder=folder), depth)
        if others:
            yield replace(step, words=["|", *others[-1]], opaque=True)
        operand = folder / os.path.expanduser(os.path.expandvars(words[-1]))
        replaced |= words[0] in ("source", ".") and "trap " in text_of(operand)
        folder = operand if words[0] == "cd" else folder
    if replaced:
        yield replace(step, words=["trap"], opaque=True)


def _branching(commands: Sequence[_Command]) -> list[bool]:
    """For each, whether its failure would skip a later one, or run one that may change what follows."""
    found, branches = [], False
    for from_end, (operator, words) in enumerate(reversed(commands)):
        found.append(branches)
        is_harmless = operator == "||" and (from_end == 0 or words[0] in ("true", ":", "echo"))
        branches = branches if is_harmless or words == _END_OF_SUBSHELL else operator in ("&&", "||")
    return found[::-1]


def _is_filter(words: Sequence[str], folder: Path) -> bool:
    """Whether it only passes the output on, and could write its files."""
    files = [folder / os.path.expandvars(each) for each in words[1:] if each[0] != "-" and ">" not in each]
    return program_name(words[0]) in _FILTERS and all(
        os.path.isfile(f) and os.access(f, os.W_OK) for f in files
    )


def _shell_script(step: CommandStep) -> _Script | None:
    words = step.words
    if step.program not in SHELLS:
        text = (
            "" if step.program in KNOWN else text_of(step.folder / words[0])
        )  # a runner may be a script too
        return (text, step.folder, words[1:]) if re.match(rf"#!.*\b({'|'.join(SHELLS)})\b", text) else None
    for n, word in enumerate(words[1:], start=1):
        if re.fullmatch(r"-[a-z]*c[a-z]*", word) and words[n + 1 :]:
            return words[n + 1], step.folder, words[n + 3 :]  # the one between is `$0`
        if program_name(word) not in KNOWN and (text := text_of(step.folder / word)):
            return text, step.folder, words[n + 1 :]
    return None


def _package_script(step: CommandStep) -> _Script | None:
    """None for an option that we do not know, which may run the scripts of other workspaces."""
    if not step.runs_a_package_script:
        return None
    folder, words, name = step.folder, iter(step.words[1:]), ""
    for name in words:
        option, _, value = name.partition("=")
        if option in ("--prefix", "--cwd", "--dir", "-C"):
            folder /= value or next(words, "")
        elif name not in ("run", "run-script", "--run", "--silent", "-s", "--if-present"):
            break
    scripts, arguments = package_json(folder, "scripts"), list(words)
    name = "test" if name == "t" and name not in scripts else name
    # npm keeps the options before `--` for itself.
    own = [*arguments, "--"].index("--") if step.program == "npm" else -1
    if name not in scripts or any(each.startswith(("-w", "--workspace")) for each in arguments[: own + 1]):
        return None
    lines = (scripts.get(f"pre{name}", ""), f"{scripts[name]} $@", scripts.get(f"post{name}", ""))
    return "\n".join(map(str, lines)), folder, arguments[own + 1 :]


def _split(script: str, arguments: Sequence[str]) -> Iterator[_Command]:
    script = re.sub(r"\|&?\s*", "|", script.replace("\\\n", " ").replace(">&", ">").replace("&>", ">"))
    # shlex would start a comment inside a word, and take the end of the line with it.
    escaped = re.sub(r"(?<=[^\s\\])#", r"\\#", script).replace("\n", "\n\n")
    lexer = shlex.shlex(escaped, posix=True, punctuation_chars=";&|\n")
    lexer.whitespace, lexer.whitespace_split = " \t", True
    try:
        tokens = list(lexer)
    except ValueError:  # quoting that only the shell understands
        tokens = [script.strip(), "|", "…"]
    operator = ""
    for is_end, group in groupby(tokens, lambda each: each != "|" and bool(re.fullmatch(r"[;&|\n]+", each))):
        filled = [w for each in group for w in (arguments if re.fullmatch(r"\$\{?[@*]\}?", each) else [each])]
        words = [bare for each in filled if (bare := each if "$" in each else each.strip("(){}"))]
        if is_end:
            operator = "".join(filled).strip()
        elif words and words not in (["exit"], ["exit", "$?"]):
            yield operator, words
        if filled and filled[-1].endswith(")") and "$(" not in " ".join(filled):
            yield "", _END_OF_SUBSHELL
