import gc
import os
import signal
import sys
import tempfile

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.configuration import set_hypothesis_home_dir

from flakeboard.services.workers import OBJECTS_BETWEEN_COLLECTIONS
from tests.support.requirements import MISSING

sys.dont_write_bytecode = False  # Alembic loads the migrations anew for every database
gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)

pytest_plugins = ["tests.support.databases", "tests.support.servers", "tests.support.browser"]

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")

_CI_SYSTEMS = ("CI_", "GITHUB_", "GITLAB_", "JENKINS_", "CIRCLE", "BUILDKITE", "TF_BUILD")
_UNWANTED = ("CI", "PYTHONDONTWRITEBYTECODE")  # without bytecode, each server would compile the application


def pytest_configure(config):
    scratch = tempfile.TemporaryDirectory()
    config.add_cleanup(scratch.cleanup)
    set_hypothesis_home_dir(scratch.name)
    # A suite started in the background inherits ignored signals, and would hand that on to the commands
    # whose answer to them it tests.
    for name in ("SIGINT", "SIGQUIT", "SIGHUP"):
        if signal.getsignal(number := getattr(signal, name)) is signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


def pytest_collection_finish():
    gc.collect()
    gc.freeze()  # or every full collection would walk all that has been imported


@pytest.fixture(autouse=True, scope="session")
def _own_environment(tmp_path_factory):
    """No test may see the settings, data, state or CI system of whoever runs the suite."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name in _UNWANTED or name.startswith(("FLAKEBOARD_", *_CI_SYSTEMS)):
                patch.delenv(name)
        for name in ("XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp(name.lower())))
        yield


def pytest_terminal_summary(terminalreporter):
    reasons = [
        report.longrepr[2].partition(MISSING)[2] for report in terminalreporter.stats.get("skipped", [])
    ]
    if missing := sorted(set(reasons) - {""}):
        terminalreporter.section("PART OF THE SUITE DID NOT RUN", sep="!", red=True, bold=True)
        for reason in missing:
            terminalreporter.line(f"{reasons.count(reason)} tests need {reason}", red=True, bold=True)
