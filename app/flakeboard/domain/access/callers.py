"""Who is calling, what a route needs of its caller, and the refusals when the two do not match."""

from dataclasses import dataclass
from enum import Enum, auto

from flakeboard.domain.access.accounts import Account, Role
from flakeboard.domain.access.tokens import Scope, Token
from flakeboard.domain.errors import FlakeboardError


class Need(Enum):
    # What an unmarked route needs, by its method. A token counts only if the path names its project.
    READ = auto()  # a viewer, or a `read` or `write` token
    WRITE = auto()  # a member, or a `write` token

    UPLOAD = auto()  # as if unmarked, or an `upload` token
    ANY_READER = auto()  # as READ, for a token of any project: the route shows only what the caller `sees`
    ACCOUNT = auto()  # a person of any role, and no token
    ADMIN = auto()  # an admin, and no token
    ALERTS = auto()  # an admin, or an `alerts` token
    PERSONAL_TOKEN = auto()  # the token that `flakeboard login` fetched
    PUBLIC = auto()


class UnidentifiedError(FlakeboardError):
    """There are no credentials, or none that are valid."""


class ForbiddenError(FlakeboardError):
    """The caller is known, and may not do this."""


class ThrottledError(FlakeboardError):
    """Too many passwords were wrong."""

    def __init__(self, seconds: int) -> None:
        minutes = -(-seconds // 60)
        super().__init__(
            f"Too many wrong passwords. Try again in {minutes} min, or ask an admin for a reset link."
        )
        self.seconds = seconds


@dataclass(frozen=True, slots=True)
class Caller:
    """Anonymous, unless a field is set."""

    account: Account | None = None  # with a token, the owner of that personal token
    token: Token | None = None
    sign_in: int | None = None  # None where a single-sign-on proxy vouches for the account
    open_server: bool = False  # its one user has no name, and may do everything

    @property
    def actor(self) -> str | None:
        if self.account:
            return self.account.name
        return f"token {self.token.name}" if self.token else None

    @property
    def person(self) -> Account | None:
        return None if self.token else self.account

    @property
    def is_admin(self) -> bool:
        return self.open_server or (self.person is not None and self.person.role is Role.ADMIN)

    @property
    def may_write(self) -> bool:
        if self.token and (self.token.scope is not Scope.WRITE or not self.account):
            return self.token.scope is Scope.WRITE
        return self.open_server or (self.account is not None and self.account.role is not Role.VIEWER)

    def sees(self, project: str) -> bool:
        """Whether the caller may learn that the project exists."""
        if self.token and not self.account:
            return self.token.project == project
        return self.open_server or self.account is not None


OUTSIDER = Caller()
SOLE_USER = Caller(open_server=True)


def authorise(caller: Caller, mark: Need | None, *, writes: bool, project: str | None) -> None:
    """Raises unless the caller may use a route with that mark. `project` is the one that its path names."""
    need = mark or (Need.WRITE if writes else Need.READ)
    if need is Need.PUBLIC or caller.open_server:
        return
    changes = need is Need.WRITE or (writes and need in (Need.UPLOAD, Need.ANY_READER))
    if caller.token and caller.account:
        objection = _to_personal_token(caller.token, caller.account, need, changes)
    elif caller.token:
        objection = _to_project_token(caller.token, need, changes, project)
    elif caller.account:
        objection = _to_person(caller.account, need, changes)
    else:
        login = "flakeboard login" if need is Need.UPLOAD else "flakeboard login --triage"
        raise UnidentifiedError(
            f"This server needs credentials. Run `{login}`, or set FLAKEBOARD_TOKEN to a token of "
            "the project. Other programs send it as `Authorization: Bearer TOKEN`."
        )
    if objection:
        raise ForbiddenError(objection)


def _to_person(account: Account, need: Need, changes: bool) -> str | None:
    if need is Need.PERSONAL_TOKEN:
        return "Only the token from `flakeboard login` can ask this."
    if need in (Need.ADMIN, Need.ALERTS) and account.role is not Role.ADMIN:
        return f"Only an admin can do this, and you are a {account.role}. Ask an admin."
    if changes and account.role is Role.VIEWER:
        return "You are a viewer, so you can look but not change. Ask an admin to make you a member."
    return None


def _to_personal_token(token: Token, owner: Account, need: Need, changes: bool) -> str | None:
    if need is Need.PERSONAL_TOKEN:
        return None
    if need in (Need.ACCOUNT, Need.ADMIN, Need.ALERTS):
        return "The token from `flakeboard login` cannot do this. Sign in with a browser."
    if token.scope is Scope.WRITE:
        return _to_person(owner, need, changes)
    if need is not Need.UPLOAD:
        return "This login is only for `upload`, `run` and `hunt`. Run `flakeboard login --triage`."
    return _to_person(owner, need, changes=True)


def _to_project_token(token: Token, need: Need, changes: bool, project: str | None) -> str | None:
    if need in (Need.ACCOUNT, Need.ADMIN, Need.PERSONAL_TOKEN):
        return "A project's token cannot do this. Sign in with a browser."
    # The same words whether or not the other project exists.
    if need is not Need.ANY_READER and project != token.project:
        return f"This token is only for the project {token.project!r}. Name that one, or use another token."
    if (token.scope is Scope.ALERTS) != (need is Need.ALERTS):
        return "The destinations of alerts take an `alerts` token, which can do nothing else."
    if token.scope is Scope.UPLOAD and need is not Need.UPLOAD:
        return "An `upload` token is only for `upload`, `run` and `hunt`. Use a `read` or `write` token."
    if token.scope is Scope.READ and changes:
        return "A `read` token changes nothing. Use a `write` token, or an `upload` token to send results."
    return None
