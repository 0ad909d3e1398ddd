"""Warns of query parameters that a route does not read, so that a whole list never passes for a filtered one.

They are not refused: release 0.1.0 accepted them, and a newer client may know more than this server.
"""

from collections.abc import Collection, Iterator
from difflib import get_close_matches
from itertools import islice
from typing import get_origin

from fastapi import Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Cookie, Header, Path
from fastapi.routing import APIRoute

_MOST_WARNINGS = 10
_LONGEST_NAME = 40


def unknown_parameter(name: str, known: Collection[str]) -> str:
    alike = get_close_matches(name[:_LONGEST_NAME], known, n=1)
    hint = f" Did you mean {alike[0]}?" if alike else ""
    return f"The parameter {name[:_LONGEST_NAME]!r} is not known, and was ignored.{hint}"


def ignored_parameters(request: Request) -> list[str]:
    route = request.scope.get("route")
    if request.method != "GET" or not request.query_params or not isinstance(route, APIRoute):
        return []
    repeatable = {
        field.alias: get_origin(field.field_info.annotation) in (list, tuple)
        for field in get_flat_params(route.dependant)
        if not isinstance(field.field_info, Path | Header | Cookie)  # a query model's fields are no `Query`
    }
    return list(islice(_warnings(request, repeatable), _MOST_WARNINGS))


def _warnings(request: Request, repeatable: dict[str, bool]) -> Iterator[str]:
    for name in request.query_params:
        if name not in repeatable:
            yield unknown_parameter(name, repeatable)
        elif not repeatable[name] and len(set(request.query_params.getlist(name))) > 1:
            yield f"The parameter {name!r} takes one value, so all but its last were ignored."
