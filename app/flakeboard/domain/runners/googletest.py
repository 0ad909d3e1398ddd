"""GoogleTest."""

from flakeboard.domain.failures.formats import FailureFormat, parts_from
from flakeboard.domain.runners.base import Runner

_FAILURE_FORMAT = FailureFormat(
    split=parts_from(r"(?:\A|(?<=\n\n))(?=\S+\.c\w*:\d+\n)|^(?=\S+:\d+: Failure$)"),
    noise=(r"unknown file$|\S+:\d+: Failure$",),
    elaborations=(r"\[  FAILED  \]",),
    assertions=("Expected equality of", r"Expected: \("),
    expected=(r"^    Which is: .*\n  (\S.*)", r"^Expected: (\(.*\)), actual"),
    frames=(r"^(?P<file>\S+\.c\w*):\d+(?:: Failure)?$",),
)


class GoogleTest(Runner):
    name, title = "googletest", "GoogleTest"
    failure_format = _FAILURE_FORMAT
    root_name = "AllTests"
    unique_names = True
    parametrised = (r"(\w+)/\w+",)
    setup = "`--gtest_output=xml:junit.xml`"
    retry_advice = (
        "GoogleTest writes only the last iteration under `--gtest_repeat`. Run the binary once for each "
        "iteration, with a report file of its own."
    )


RUNNER = GoogleTest()
