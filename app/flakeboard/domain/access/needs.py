"""What a route can need of its caller."""

from enum import Enum, auto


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
