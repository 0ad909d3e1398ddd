from fastapi import APIRouter

from flakeboard.domain.access.callers import Need
from flakeboard.services.access.tokens import revoke_token
from flakeboard.web.auth import needs
from flakeboard.web.dependencies import Calling, UsesBackend
from flakeboard.web.paths import API
from flakeboard.wire.logins import Login

router = APIRouter(prefix=API + "/login", tags=["access"])


@router.get("")
@needs(Need.PERSONAL_TOKEN)
async def get_login(caller: Calling) -> Login:
    """Whose personal token this is. `flakeboard login` asks until its token has been approved."""
    token = caller.token
    return Login(caller.actor, token.expires_at, token.scope) if token else Login(None, None, None)


@router.delete("", status_code=204)
@needs(Need.PERSONAL_TOKEN)
def end_login(backend: UsesBackend, caller: Calling) -> None:
    """Revoke the personal token that this request carries."""
    if caller.token:
        revoke_token(backend, caller.token.id, caller.actor)
