"""Says why a file is not a readable report, and what to do about it."""

from xml.parsers import expat

from flakeboard.domain.errors import InvalidError
from flakeboard.domain.wording import label

_DOTNET_LOGGER = "add the JunitXml.TestLogger package and run `dotnet test --logger junit`"
_OTHER_FORMATS = {
    "test-run": ("an NUnit 3", _DOTNET_LOGGER),
    "test-results": ("an NUnit 2", _DOTNET_LOGGER),
    "TestRun": ("a TRX (Visual Studio)", _DOTNET_LOGGER),
    "assemblies": ("an xUnit.net", _DOTNET_LOGGER),
    "assembly": ("an xUnit.net", _DOTNET_LOGGER),
    "testng-results": ("a TestNG", "send the files in its `junitreports` folder"),
    "robot": ("a Robot Framework", "run `robot --xunit junit.xml`"),
    "Catch2TestRun": ("a Catch2", "run the tests with `--reporter junit`"),
    "Site": ("a CDash", "run `ctest --output-junit junit.xml`"),
}
# Roots of the files that build tools write beside their JUnit reports.
_COMPANIONS = frozenset({"failsafe-summary", "testng-results", "suite", "coverage"})

_ENDED_EARLY = frozenset(
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_PARTIAL_CHAR,
        expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
)
_SECOND_ROOT = expat.errors.codes[expat.errors.XML_ERROR_JUNK_AFTER_DOC_ELEMENT]


class CompanionError(InvalidError):
    """A file that holds no JUnit results, but is harmless beside files that do."""


def foreign(name: str, root: str) -> InvalidError:
    kind = CompanionError if root in _COMPANIONS else InvalidError
    if root in _OTHER_FORMATS:
        report, remedy = _OTHER_FORMATS[root]
        return kind(f"{name} is {report} report, not JUnit XML. To get JUnit XML, {remedy}.")
    return kind(
        f"{name} is not JUnit XML: its root element is <{label(root)}>, not <testsuites> or <testsuite>. "
        "Send only the test runner's JUnit reports."
    )


def entity_declaration(name: str) -> InvalidError:
    return InvalidError(
        f"{name} declares an XML entity, which no test report needs and which can expand without limit. "
        "Remove its DOCTYPE."
    )


def ill_formed(name: str, error: expat.ExpatError, *, has_root: bool) -> InvalidError:
    place = f"line {error.lineno}, column {error.offset + 1}"
    if error.code in _ENDED_EARLY:
        is_empty = not has_root and error.code == expat.errors.codes[expat.errors.XML_ERROR_NO_ELEMENTS]
        fault = "is empty" if is_empty else f"is truncated: it breaks off at {place}"
        return InvalidError(
            f"{name} {fault}. The runner may have been killed or may still be writing: "
            "send the report once it has finished."
        )
    if error.code == _SECOND_ROOT:
        return InvalidError(
            f"{name} goes on after its root element ends, at {place}. If reports were concatenated, send "
            "them as separate files; if other output got in, have the runner write to a file of its own."
        )
    fault = "is not well-formed XML" if has_root else "is not XML"
    return InvalidError(
        f"{name} {fault}: {expat.ErrorString(error.code)} at {place}. "
        "Send the JUnit XML file exactly as the test runner wrote it."
    )
