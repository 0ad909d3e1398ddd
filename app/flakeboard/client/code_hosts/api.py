"""What the APIs of GitHub and GitLab have in common: pages, rate limits, redirects and refusals."""

import contextlib
import http.client
import io
import json
import math
import re
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from email.message import Message
from email.utils import mktime_tz, parsedate_tz
from typing import IO, Any
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

from flakeboard.domain.errors import FlakeboardError, InvalidError
from flakeboard.domain.wording import label
from flakeboard.probe.reporting.transport import opener, seconds_until

BACK_OFF = (1.0, 4.0, 15.0)  # seconds before each retry of a request that went unanswered
_RATE_LIMIT_PAUSE = 60.0  # GitHub's advice where it names no time
_MOST_PAUSES = 8  # for one request
_MOST_REDIRECTS = 5
_SILENCE = 30.0
_LONGEST_ANSWER = 50_000_000
_NEXT_PAGE = re.compile(r'<([^>]*)>\s*;\s*rel="next"')


class CodeHostError(FlakeboardError):
    """`status` is None if no answer came, or if the answer was only a rate limit."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class OversizedError(CodeHostError):
    """The answer is larger than the caller would take."""

    def __init__(self, most_bytes: int) -> None:
        super().__init__(f"It is larger than {most_bytes / 1e6:,.0f} MB.")


@dataclass(frozen=True)
class _HttpResponse:
    status: int
    headers: Message
    complaint: str = ""


@dataclass
class Api:
    """`credentials` are headers, which go to the scheme, host and port of `url` and nowhere else."""

    name: str
    url: str
    credentials: Mapping[str, str] = field(repr=False)
    pause: Callable[[float, str], None] = lambda seconds, why: time.sleep(seconds)
    patience: float = math.inf  # the seconds left for pauses

    def __post_init__(self) -> None:
        self.url = self.url.strip().rstrip("/")
        if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./~%-]*)?", self.url, re.ASCII):
            raise InvalidError(
                f"The address of {self.name}'s API must be like https://HOST/PATH, with no credentials."
            )
        if not all(re.fullmatch(r"[ -~]+", value) for value in self.credentials.values()):
            raise InvalidError(f"The token for {self.name} holds characters that none has. Copy it again.")

    def call(self, method: str, path: str, body: object = None) -> Any:
        return self._json(method, path, body)[0]

    def find(self, path: str) -> Any:
        """None where the thing is gone, or the token may not see it."""
        with _unless_hidden():
            return self.call("GET", path)
        return None

    def items(self, path: str, key: str | None = None, **query: str) -> Iterator[Any]:
        """Of every page. Only the query of a link is used: behind a proxy, its host may be wrong."""
        query, asked = {"per_page": "100", **query}, []
        while query not in asked:
            asked.append(query)
            page, headers = self._json("GET", f"{path}?{urlencode(query)}")
            items = page[key] if key else page
            if not isinstance(items, list):
                raise self._nonsense()
            yield from items
            if link := _NEXT_PAGE.search(headers.get("Link", "")):
                query = {**query, **dict(parse_qsl(urlsplit(link[1]).query))}
            elif number := headers.get("X-Next-Page"):
                query = {**query, "page": number}

    def visible_items(self, path: str, **query: str) -> Iterator[Any]:
        """As `items`, for facts that can be done without."""
        with _unless_hidden():
            yield from self.items(path, None, **query)

    def download(self, path: str, file: IO[bytes], most_bytes: int) -> None:
        self._ask("GET", path, None, file, most_bytes)
        file.seek(0)

    @contextlib.contextmanager
    def reading_answers(self) -> Iterator[None]:
        """For code that picks the JSON apart. The answer is not trusted to have the right shape."""
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise self._nonsense() from error

    def _nonsense(self) -> CodeHostError:
        return CodeHostError(f"{self.url} answered, but not as {self.name}'s API does. Check the address.")

    def _json(self, method: str, path: str, body: object = None) -> tuple[Any, Message]:
        content, sent = io.BytesIO(), None if body is None else json.dumps(body).encode()
        headers = self._ask(method, path, sent, content, _LONGEST_ANSWER)
        with self.reading_answers():
            return json.loads(content.getvalue() or b"null"), headers

    def _ask(self, method: str, path: str, body: bytes | None, file: IO[bytes], most_bytes: int) -> Message:
        # A POST that went unanswered may have been carried out.
        back_off, pauses = iter(() if method == "POST" else BACK_OFF), 0
        while True:
            wait: float | None = None
            try:
                answer = self._follow(method, self.url + path, body, file, most_bytes)
            except (OSError, http.client.HTTPException, ValueError) as error:
                why = label(str(getattr(error, "reason", error)))
                failure = CodeHostError(f"{self.name} at {self.url} cannot be reached ({why}).")
                wait = next(back_off, None)
            else:
                if answer.status < 300:
                    return answer.headers
                if (wait := _rate_limit_pause(answer)) is not None:
                    failure = CodeHostError(f"{self.name}'s rate limit is used up.")
                else:
                    said = f"{self.name} answered {answer.status} to {method} {path.partition('?')[0]}"
                    failure = CodeHostError(f"{said}{answer.complaint}.", answer.status)
                    wait = next(back_off, None) if answer.status >= 500 else None
            if wait is None or wait > self.patience or (pauses := pauses + 1) > _MOST_PAUSES:
                raise failure
            self.patience -= wait
            self.pause(wait, str(failure))

    def _follow(
        self, method: str, url: str, body: bytes | None, file: IO[bytes], most_bytes: int
    ) -> _HttpResponse:
        is_home = True
        for _ in range(_MOST_REDIRECTS + 1):
            headers = {"User-Agent": "flakeboard", **(self.credentials if is_home else {})}
            if body is not None:
                headers["Content-Type"] = "application/json"
            request = urllib.request.Request(url, body, headers, method=method)
            with opener(url).open(request, timeout=min(_SILENCE, self.patience + 1)) as response:
                if response.status < 300:
                    _save(response, file, most_bytes)
                    return _HttpResponse(response.status, response.headers)
                if response.status >= 400:
                    return _HttpResponse(response.status, response.headers, _complaint(response.read(10_000)))
                target = urljoin(url, response.headers.get("Location", ""))
            is_home = is_home and is_same_origin(target, self.url)
            if not (may_follow(url, target) and (is_home or method == "GET")):
                break
            url = target
        raise CodeHostError(f"{self.name} at {self.url} gave a redirect that is not safe to follow.")


def is_same_origin(one: str, other: str) -> bool:
    origins = (urlsplit(url) for url in (one, other))
    return len({(o.scheme, o.hostname, o.port or (443 if o.scheme == "https" else 80)) for o in origins}) == 1


def may_follow(url: str, target: str) -> bool:
    return urlsplit(target).scheme in ("https", urlsplit(url).scheme)


@contextlib.contextmanager
def _unless_hidden() -> Iterator[None]:
    try:
        yield
    except CodeHostError as error:
        if error.status not in (403, 404):
            raise


def _save(response: http.client.HTTPResponse, file: IO[bytes], most_bytes: int) -> None:
    file.seek(0)
    file.truncate()
    while file.tell() + (response.length or 0) <= most_bytes:
        if not (chunk := response.read(1 << 20)):
            if response.length:
                raise http.client.IncompleteRead(b"", response.length)
            return
        file.write(chunk)
    raise OversizedError(most_bytes)


def _complaint(content: bytes) -> str:
    with contextlib.suppress(ValueError, AttributeError):
        said = json.loads(content)
        if words := said.get("message") or said.get("error"):
            return f": {label(str(words)).rstrip('.')}"
    return ""


def _rate_limit_pause(answer: _HttpResponse) -> float | None:
    """None unless the answer is a rate limit. GitHub gives 403 for those as well as for missing rights."""
    headers = answer.headers
    if answer.status not in (403, 429):
        return None
    if (seconds := seconds_until(headers.get("Retry-After", ""))) is not None:
        return max(seconds, 1.0)
    for prefix in ("X-RateLimit", "RateLimit"):
        reset = headers.get(f"{prefix}-Reset", "")
        if headers.get(f"{prefix}-Remaining") == "0" and reset.isdecimal():
            # By the service's own clock, which this machine's may not match.
            now = time.time() if (date := parsedate_tz(headers.get("Date", ""))) is None else mktime_tz(date)
            return max(int(reset) - now, 0.0) + 1
    return _RATE_LIMIT_PAUSE if answer.status == 429 or "rate limit" in answer.complaint.lower() else None
