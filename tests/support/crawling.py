"""Follows a site's own links, so that a test meets a new page without being told of it."""

import re
from urllib.parse import urljoin

from tests.support.pages import Html


def crawl(client, start):
    """The markup of one page of each kind, by its path. Every link followed must lead somewhere."""
    pages, waiting, kinds_seen = {}, [start], set()
    while waiting:
        path = waiting.pop(0)
        kind = re.sub(r"\d+|\?.*", "", path)
        if kind in kinds_seen or "/static/" in path:
            continue
        kinds_seen.add(kind)
        answer = client.get(path, follow_redirects=True)
        assert answer.status_code == 200, path
        if answer.headers["content-type"].startswith("text/html"):
            pages[path], page = answer.text, Html(answer.text)
            found = (urljoin(path, link).partition("#")[0] for link in page.links + page.values("hx-get"))
            waiting += [link for link in found if link.startswith("/")]
    return pages
