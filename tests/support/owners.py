"""Gives a project a CODEOWNERS."""

from tests.support.reports import sha


def put_codeowners(api, text, day=1, **more):
    body = {"text": text, "commit": sha(day), "committed_at": f"2026-03-{day:02}T09:00:00Z"}
    return api.client.put(f"{api.path}/codeowners", json=body | more)
