from fastapi import APIRouter

from flakeboard.web.dependencies import UsesBackend
from flakeboard.web.needs import Need, needs

router = APIRouter(tags=["health"])


@router.get("/healthz")
@needs(Need.PUBLIC)
def check_health(backend: UsesBackend) -> dict[str, str]:
    """200 after a round trip to the database, else 503."""
    backend.database.check_health()
    return {"status": "ok"}
