"""Nx, which restores the reports of the runners that it starts."""

from flakeboard.domain.runners.base import Cache, Runner


class Nx(Runner):
    name, title = "nx", "Nx"
    tools = ("nx",)
    cache = Cache(
        "--skip-nx-cache",
        {"NX_SKIP_NX_CACHE": "true"},
        output_sign=r":test\S* +\[(?:local cache|remote cache|existing outputs)",
    )


RUNNER = Nx()
