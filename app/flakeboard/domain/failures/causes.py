"""What the wording of a failure says about its cause."""

import re

from flakeboard.domain.findings import Cause

# The first that matches decides: a connection that timed out is the network's doing, not a slow wait.
_CAUSES = tuple(
    (cause, re.compile(pattern, re.IGNORECASE))
    for cause, pattern in (
        (
            Cause.SHARED_LIVE_STATE,
            r"address already in use|EADDRINUSE|port is already"
            r"|already exists|duplicate key|unique constraint",
        ),
        (
            Cause.RESOURCES,
            r"out ?of ?memory|\bMemoryError|cannot allocate|no space left|ENOSPC|too many open files|EMFILE",
        ),
        (
            Cause.INFRASTRUCTURE,
            r"worker .* crashed|docker daemon|pull(?:ing)? image|browser has been closed|session not created",
        ),
        (
            Cause.CONCURRENCY,
            r"deadlock|data race|concurrent ?(?:map|modification)|database is locked|changed size during",
        ),
        (
            Cause.NETWORK,
            r"connection ?(?:refused|reset|aborted|error|timed out)|connect ?timeout"
            r"|\bECONN|\bENOTFOUND|EAI_AGAIN|ETIMEDOUT"
            r"|broken ?pipe|name resolution|gaierror|unknown ?host|no such host|network is unreachable"
            r"|socket hang up|bad gateway|service unavailable|gateway time|too many requests|net::ERR_",
        ),
        (
            Cause.ASYNC_WAIT,
            r"time[d ]{0,2}out(?!put)|deadline exceeded|stale ?element|not attached to the DOM|never became",
        ),
        (
            Cause.ENVIRONMENT,
            r"no module named|cannot find module|command not found|find executable|permission denied",
        ),
    )
)
# What a test, a file or an argument is called, and what the test looked for, say nothing of why it failed.
_NOT_THE_ERROR = re.compile(
    r"\b[Tt]est[_A-Z][\w/]*|\b\w+_test\b|(?<![\w-])[\w-]+\.(?:py|go|rb|rs|php|java|(?:\w+\.)?[cm]?[jt]sx?)\b"
    r"|\b\w+=(?!=)|(?:DID NOT RAISE|Locator:|Expected:|· in:) [^·]*"
)


def suggested_cause(message: str, test_name: str = "") -> Cause | None:
    """The cause that the wording of an error points to. A hint for a person, never a finding."""
    title = re.split(" [›>] ", test_name)[-1]
    if " " in title:  # one word may well be the error's own
        message = message.replace(title, "")
    message = _NOT_THE_ERROR.sub("", message)
    return next((cause for cause, pattern in _CAUSES if pattern.search(message)), None)
