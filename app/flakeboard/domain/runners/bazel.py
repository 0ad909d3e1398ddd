"""Bazel, which keeps the reports of the runners that it starts."""

from collections.abc import Sequence

from flakeboard.domain.runners.base import Cache, Runner


class Bazel(Runner):
    name, title = "bazel", "Bazel"
    tools = ("bazel", "bazelisk")
    cache = Cache("--nocache_test_results")
    setup = "`bazel-testlogs/` holds them"

    def without_cache(self, command: Sequence[str]) -> Sequence[str]:
        verb = next((n for n, word in enumerate(command, start=1) if word in ("test", "coverage")), None)
        return command if verb is None else [*command[:verb], "--nocache_test_results", *command[verb:]]


RUNNER = Bazel()
