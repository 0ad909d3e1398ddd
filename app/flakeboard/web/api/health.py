import time

from anyio import CapacityLimiter, move_on_after, to_thread
from fastapi import APIRouter

from flakeboard.domain.errors import DiskFullError, UnavailableError
from flakeboard.web.dependencies import UsesBackend
from flakeboard.web.needs import Need, needs

DATABASE_SECONDS = 3
DISK_FULL_SECONDS = 60  # not for ever: a load balancer would never again send the upload that clears it

router = APIRouter(tags=["health"])


@router.get("/healthz")
@needs(Need.PUBLIC)
async def check_health(backend: UsesBackend) -> dict[str, str]:
    """200 after a round trip to the database, else 503. Also 503 just after a write found the disk full."""
    if backend.disk_full_at and time.monotonic() - backend.disk_full_at < DISK_FULL_SECONDS:
        raise DiskFullError("The disk of the database or of the temporary folder is full. Free some space.")
    with move_on_after(DATABASE_SECONDS):
        # Not in the shared pool of threads, which requests fill while the database is frozen.
        await to_thread.run_sync(
            backend.database.check_health, abandon_on_cancel=True, limiter=CapacityLimiter(1)
        )
        return {"status": "ok"}
    raise UnavailableError(f"The database did not answer within {DATABASE_SECONDS} seconds.")
