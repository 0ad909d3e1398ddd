"""Loads the simulated month through the real ingest path."""

from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from io import BytesIO
from random import Random

from flakeboard.demo.javascript import play_javascript
from flakeboard.demo.schedule import DAYS, schedule
from flakeboard.demo.suite import make_suite, play
from flakeboard.demo.triage import STEPS, TriageStep
from flakeboard.domain.owners.copies import CodeownersCopy, Revision
from flakeboard.domain.projects import Project
from flakeboard.services.analysis.passes import catch_up
from flakeboard.services.backend import Backend
from flakeboard.services.cases.edits import CaseEditor
from flakeboard.services.ingest import ingest
from flakeboard.services.owners import offer_codeowners
from flakeboard.services.projects import create_project
from flakeboard.services.tests import list_tests
from flakeboard.store.results.tests import TestFilter, TestOrder

CODEOWNERS = """\
# Simulated.
*                          @storefront/platform
/tests/test_cart.py        @storefront/checkout
/tests/test_coupon.py      @storefront/checkout
/tests/test_discounts.py   @storefront/checkout
/tests/test_gateway.py     @storefront/checkout
/tests/test_order.py       @storefront/checkout
/tests/test_parcel.py      @storefront/checkout
/tests/test_refund.py      @storefront/checkout
/tests/test_shipping.py    @storefront/checkout
/tests/test_tax.py         @storefront/checkout
/tests/test_pricing.py     @storefront/checkout @storefront/catalog
/tests/test_catalog.py     @storefront/catalog
/tests/test_images.py      @storefront/catalog
/tests/test_product.py     @storefront/catalog
/tests/test_review.py      @storefront/catalog
/tests/test_stock.py       @storefront/catalog
/tests/test_search.py      @storefront/search
/tests/test_customer.py    @storefront/accounts
/tests/test_email.py       @storefront/accounts
/tests/test_onboarding.py  @storefront/accounts
/tests/test_profiles.py    @storefront/accounts
/tests/test_exports.py     @storefront/reporting
/tests/test_invoice.py     @storefront/reporting
/tests/test_reports.py     @storefront/reporting
"""

PROJECT = "storefront"
SEED = 1


def load_demo(backend: Backend) -> Project:
    """The month ends last midnight, and is the same month whenever it is loaded."""
    start = datetime.combine(backend.now().date(), time.min, UTC) - timedelta(days=DAYS)
    chance, front_end = Random(SEED), Random(SEED)
    project = create_project(_at(backend, start), PROJECT, simulated=True)
    offer_codeowners(backend, project, Revision("0" * 40, start), CodeownersCopy(CODEOWNERS))
    suite = make_suite(chance)
    steps = list(STEPS)
    for run in schedule(start, chance):
        while steps and steps[0].before_merge <= run.merge:
            _take(steps.pop(0), _at(backend, run.at - timedelta(minutes=5)), project)
        played = {"pytest.xml": play(suite, run, chance), "node.xml": play_javascript(run, front_end)}
        reports = [(name, BytesIO(report)) for name, report in played.items()]
        ingest(_at(backend, run.at + timedelta(minutes=3)), PROJECT, run.origin, reports)
    return catch_up(backend, project)


def _take(step: TriageStep, backend: Backend, project: Project) -> None:
    catch_up(backend, project)
    (test,) = list_tests(backend, project, TestFilter(search=step.test), TestOrder.ID, limit=1)
    editor = CaseEditor(backend, project, step.team)
    step.action(editor, test.case or editor.open(test.id)[0].id)


def _at(backend: Backend, moment: datetime) -> Backend:
    return replace(backend, now=lambda: moment)
