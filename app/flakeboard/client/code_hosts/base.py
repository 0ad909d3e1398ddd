"""What `import` and `--comment` need of a code host."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import IO, Any, ClassVar

from flakeboard.client.code_hosts.api import Api


@dataclass(frozen=True)
class PastRun:
    """A workflow run or a pipeline, with all its attempts. `version` changes when it is run again."""

    key: str
    version: str
    at: datetime
    said: Mapping[str, Any]


@dataclass(frozen=True)
class Artifact:
    """`parameters` are an upload's. `setup` is what its name says of a matrix leg, if it is one."""

    name: str
    setup: str
    parameters: dict[str, str]
    size: int
    is_expired: bool
    said: Mapping[str, Any]


@dataclass(frozen=True)
class Commit:
    hash: str
    parents: list[str]
    message: str


@dataclass(frozen=True)
class PullRequestComment:
    id: int
    body: str
    author: Mapping[str, Any]


class CodeHost(ABC):
    """One repository. Every method raises `CodeHostError`."""

    token_variable: ClassVar[str]
    to_read: ClassVar[str]  # the remedy for a refusal
    to_write: ClassVar[str]

    def __init__(self, api: Api, path: str) -> None:
        self.api = api
        self.path = path

    @cached_property
    def default_branch(self) -> str:
        return str(self.api.call("GET", self.path).get("default_branch") or "")

    @abstractmethod
    def listings(self) -> list[Iterator[PastRun]]:
        """Each is newest first, and fetches its pages as it is read."""

    @abstractmethod
    def artifacts(self, run: PastRun) -> Iterator[Artifact]: ...

    @abstractmethod
    def download(self, artifact: Artifact, file: IO[bytes], most_bytes: int) -> None: ...

    @abstractmethod
    def commits(self, since: datetime) -> Iterator[Commit]:
        """Of the default branch, newest first."""

    @abstractmethod
    def comments(self, number: int) -> Iterator[PullRequestComment]:
        """Oldest first."""

    @abstractmethod
    def is_own(self, comment: PullRequestComment) -> bool: ...

    @abstractmethod
    def write_comment(self, number: int, body: str, existing: PullRequestComment | None) -> None: ...

    @cached_property
    def user(self) -> Mapping[str, Any]:
        """The token's owner, or empty if that is not told."""
        return self.api.find("/user") or {}
