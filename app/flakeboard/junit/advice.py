"""How to make a runner reveal the retries that its reports hide."""

from collections.abc import Iterable

from flakeboard.junit.report import Producer

_ADVICE: dict[str, str] = {
    Producer.PYTEST: (
        "pytest's report hides retries made by pytest-retry or by pytest-rerunfailures before 16.6.1, and "
        "never says why a retried attempt failed. `flakeboard run -- pytest` records every attempt."
    ),
    Producer.JEST: (
        "jest-junit writes only the last attempt of a test retried with `jest.retryTimes`. To reveal the "
        "others, add a `junitTestCaseProperties.js` that returns `{ invocations: testCase.invocations }`."
    ),
    Producer.PLAYWRIGHT: (
        "Playwright writes a test that passed on retry as a plain pass unless its JUnit reporter has "
        "`includeRetries: true`."
    ),
    Producer.VITEST: (
        "Vitest writes a test that passed on `retry` as a plain pass, and no setting changes that. Set "
        "`retry: 0`, and upload each re-run of the job."
    ),
    Producer.MOCHA: (
        "Mocha and Cypress write only the last attempt of a retried test, and no setting changes that. Set "
        "`retries` to 0, and upload each re-run of the job."
    ),
    Producer.CUCUMBER: (
        "Cucumber writes a scenario that passed on `--retry` as a plain pass. Leave that option out, and "
        "upload each re-run of the job."
    ),
    Producer.CTEST: (
        "CTest writes only the last attempt under `--repeat`. Retry with `ctest --rerun-failed` and a second "
        "`--output-junit` file instead, and upload both."
    ),
    Producer.GOOGLETEST: (
        "GoogleTest writes only the last iteration under `--gtest_repeat`. Run the binary once for each "
        "iteration, with a report file of its own."
    ),
}


def hidden_retries_advice(producers: Iterable[str]) -> list[str]:
    """A sentence or two for each of `Reading.producers` whose reports can hide a retry."""
    return [_ADVICE[producer] for producer in sorted(set(producers)) if producer in _ADVICE]
