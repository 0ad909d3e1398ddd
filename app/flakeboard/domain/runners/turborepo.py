"""Turborepo, which restores the reports of the runners that it starts."""

from flakeboard.domain.runners.base import Cache, Runner


class Turborepo(Runner):
    name, title = "turborepo", "Turborepo"
    tools = ("turbo",)
    cache = Cache("--force", {"TURBO_FORCE": "true"}, output_sign=r"\btest\S{0,100} cache hit, ")


RUNNER = Turborepo()
