"""Finishes what FastAPI makes of the routes into the document at /openapi.json."""

from typing import Any

from fastapi.routing import APIRoute

from flakeboard.web.errors import PROBLEM_JSON
from flakeboard.wire.envelopes import Problem

SUMMARY = "Uploads of JUnit XML in; verdicts on flaky tests, and the cases that track their fixes, out."
REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Refused. `detail` names the cause and the remedy."},
    503: {"model": Problem, "description": "Not possible just now. Try again after `Retry-After` seconds."},
}


def operation_id(route: APIRoute) -> str:
    """Generated clients name their methods after it."""
    return route.name


def with_problem_details(document: dict[str, Any]) -> dict[str, Any]:
    """FastAPI files a refusal under the media type of the route's success."""
    schema = {"$ref": f"#/components/schemas/{Problem.__name__}"}
    for operations in document["paths"].values():
        for operation in operations.values():
            for status in REFUSALS:
                operation["responses"][str(status)]["content"] = {PROBLEM_JSON: {"schema": schema}}
    return document
