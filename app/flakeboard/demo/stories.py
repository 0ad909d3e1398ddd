"""The simulated tests that have something wrong with them. Each function is one test's behaviour."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from random import Random

from flakeboard.demo.schedule import MACOS, SimulatedRun

# The merges that change a story's course.
EMAIL_FIXED, SEARCH_FIX_CLAIMED, EXPORT_FIXED = 39, 57, 75
ROUNDING_BROKEN, TAX_BROKEN, TAX_MENDED, ONE_RED_RUN, RENAMED = 73, 30, 34, 44, 78


@dataclass(frozen=True, slots=True)
class Scene:
    run: SimulatedRun
    chance: Random
    ran_before: Set[str]


@dataclass(frozen=True, slots=True)
class SimulatedResult:
    """What a test did in one attempt."""

    error: str | None = None
    skipped: bool = False
    absent: bool = False
    haste: float = 1.0  # its share of the usual time
    assertions: int = 2
    observed: Mapping[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class SimulatedTest:
    module: str
    name: str
    seconds: float
    act: Callable[[Scene], SimulatedResult]
    retries: int = 0


STORIES: list[SimulatedTest] = []


def _story(
    module: str, *names: str, seconds: float, retries: int = 0
) -> Callable[[Callable[[Scene], SimulatedResult]], None]:
    return lambda act: STORIES.extend(SimulatedTest(module, name, seconds, act, retries) for name in names)


def _fails_if(condition: bool, error: str, **observed: list[str]) -> SimulatedResult:
    return SimulatedResult(error if condition else None, observed=observed)


@_story("worker", "test_second_worker_exits_cleanly", seconds=0.9)
def _returns_early_beside_the_live_worker(scene: Scene) -> SimulatedResult:
    if scene.run.local:
        return SimulatedResult(haste=0.004, assertions=0, observed={"found": ["var/worker.lock"]})
    return SimulatedResult(observed={"missing": ["var/worker.lock"]})


@_story("scheduler", "test_tick_reports_ok", seconds=0.25)
def _rewrites_the_live_schedule(scene: Scene) -> SimulatedResult:
    return SimulatedResult(observed={"written": ["~/.storefront/schedule.json"]})


@_story("reports", "test_daily_summary_names_every_warehouse", seconds=0.05)
def _reads_live_data_that_grows_through_the_day(scene: Scene) -> SimulatedResult:
    if not scene.run.local:
        return SimulatedResult(observed={"missing": ["var/orders.log"]})
    past_the_cap = scene.run.at.hour >= 15 and scene.chance.random() < 0.8
    error = "AssertionError: assert '[north]' in 'Orders today (cut at 4096 bytes) ...'"
    return _fails_if(past_the_cap, error, read=["var/orders.log"])


@_story("gateway", "test_routes_to_second_region", seconds=0.6)
def _polls_for_readiness_and_gives_up_quietly(scene: Scene) -> SimulatedResult:
    not_ready = scene.chance.random() < (0.6 if scene.run.busy else 0.004)
    return _fails_if(not_ready, "AssertionError: assert 'fallback' == 'eu-west'")


@_story("profiles", "test_new_profile_is_empty", seconds=0.02)
def _leaks_home(scene: Scene) -> SimulatedResult:
    return SimulatedResult(observed={"leaked": ["$HOME"]})


@_story("onboarding", "test_welcome_template_is_found", seconds=0.03)
def _trips_over_the_leaked_home(scene: Scene) -> SimulatedResult:
    # In the files' own order it runs first. Another test puts HOME back.
    polluted = (
        "test_new_profile_is_empty" in scene.ran_before and "test_logout_resets_home" not in scene.ran_before
    )
    return _fails_if(
        polluted, f"FileNotFoundError: /tmp/pytest-{scene.chance.randrange(99)}/.storefront/welcome.txt"
    )


@_story("profiles", "test_logout_resets_home", seconds=0.02)
def _puts_home_back(scene: Scene) -> SimulatedResult:
    return SimulatedResult()


@_story("catalog", "test_add_product", "test_count_products", seconds=0.12)
def _share_a_server_that_stays_poisoned(scene: Scene) -> SimulatedResult:
    if scene.run.origin.host != "laptop-b":
        return SimulatedResult()
    poisoned = scene.run.merge % 28 in range(12, 22)  # until someone restarts it
    error = "AssertionError: 500 OperationalError: no such table: products"
    return _fails_if(poisoned, error, servers=["localhost:7700"])


@_story("pricing", "test_half_cents_round_up", seconds=0.004)
def _disagrees_with_the_code(scene: Scene) -> SimulatedResult:
    error = "AssertionError: assert Decimal('10.12') == Decimal('10.13')"
    return _fails_if(scene.run.merge >= ROUNDING_BROKEN, error)


@_story("webhooks", "test_receiver_accepts_signed_event", seconds=0.2)
def _fails_once_and_never_again(scene: Scene) -> SimulatedResult:
    origin = scene.run.origin
    once = scene.run.merge == ONE_RED_RUN and origin.trigger == "push" and origin.run_attempt is None
    return _fails_if(once, "OSError: [Errno 98] Address already in use: ('127.0.0.1', 8099)")


@_story("tax", "test_reverse_charge_has_no_vat", seconds=0.01)
def _regresses_and_is_mended(scene: Scene) -> SimulatedResult:
    return _fails_if(TAX_BROKEN <= scene.run.merge < TAX_MENDED, "AssertionError: assert 1900 == 0")


@_story("cart", "test_merges_guest_cart_on_login", seconds=0.04)
def _breaks_under_work_in_progress(scene: Scene) -> SimulatedResult:
    return _fails_if(scene.run.unfinished and scene.chance.random() < 0.4, "KeyError: 'guest_id'")


@_story("email", "test_receipt_is_sent_once", seconds=0.3)
def _races_until_it_is_fixed(scene: Scene) -> SimulatedResult:
    raced = scene.run.merge < EMAIL_FIXED and scene.chance.random() < 0.15
    return _fails_if(raced, "AssertionError: assert 2 == 1 (receipts in the outbox)")


@_story("search", "test_new_product_is_searchable", seconds=0.8, retries=2)
def _outlives_its_claimed_fix(scene: Scene) -> SimulatedResult:
    waited = scene.chance.randrange(2000, 2100)
    return _fails_if(scene.chance.random() < 0.12, f"TimeoutError: index not refreshed after {waited} ms")


@_story("exports", "test_rows_keep_their_order", seconds=0.15)
def _has_just_been_fixed(scene: Scene) -> SimulatedResult:
    swapped = scene.run.merge < EXPORT_FIXED and scene.chance.random() < 0.05
    return _fails_if(swapped, "AssertionError: assert ['A-17', 'A-16'] == ['A-16', 'A-17']")


@_story(
    "payments", *(f"test_refund_settles[{way}]" for way in ("card", "sepa", "wallet")), seconds=1.4, retries=1
)
def _calls_a_sandbox_over_the_network(scene: Scene) -> SimulatedResult:
    return _fails_if(
        scene.chance.random() < 0.04, "ConnectionResetError: [Errno 104] Connection reset by peer"
    )


@_story("images", "test_thumbnails_fit_the_disk_budget", seconds=1.1)
def _fills_one_runners_disk(scene: Scene) -> SimulatedResult:
    full = scene.run.origin.host == "runner-3" and scene.chance.random() < 0.35
    return _fails_if(full, "OSError: [Errno 28] No space left on device")


@_story("uploads", "test_watcher_sees_new_file", seconds=0.35)
def _misses_events_on_one_system(scene: Scene) -> SimulatedResult:
    missed = scene.run.origin.variant == MACOS and scene.chance.random() < 0.2
    return _fails_if(missed, "queue.Empty: no file event within 1.0 s")


@_story("discounts", "test_generated_code_is_unique", seconds=0.02)
def _draws_unseeded_numbers(scene: Scene) -> SimulatedResult:
    return _fails_if(scene.chance.random() < 0.03, "AssertionError: assert 999 == 1000 (distinct codes)")


@_story("migrations", "test_upgrade_from_last_release", seconds=2.5)
def _is_skipped_without_a_container_engine(scene: Scene) -> SimulatedResult:
    return SimulatedResult(skipped=scene.run.local)


@_story("shipping", "test_quotes_parcel_rate", seconds=0.05)
def _before_its_rename(scene: Scene) -> SimulatedResult:
    return SimulatedResult(absent=scene.run.merge >= RENAMED)


@_story("shipping", "test_quotes_parcel_rate_by_weight", seconds=0.05)
def _after_its_rename(scene: Scene) -> SimulatedResult:
    return SimulatedResult(absent=scene.run.merge < RENAMED)
