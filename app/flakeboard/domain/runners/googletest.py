"""GoogleTest."""

from flakeboard.domain.runners.base import Runner


class GoogleTest(Runner):
    name, title = "googletest", "GoogleTest"
    root_name = "AllTests"
    unique_names = True
    parametrised = (r"(\w+)/\w+",)
    setup = "`--gtest_output=xml:junit.xml`"
    retry_advice = (
        "GoogleTest writes only the last iteration under `--gtest_repeat`. Run the binary once for each "
        "iteration, with a report file of its own."
    )


RUNNER = GoogleTest()
