import pytest

from tests.support.case_projects import SimulatedProject
from tests.support.cases import Triage


@pytest.fixture
def triage(api):
    return Triage(api)


@pytest.fixture
def project():
    return SimulatedProject()


@pytest.fixture(params=["a pass after every run", "passes that coalesce"])
def any_pace(request):
    return SimulatedProject(eager=request.param == "a pass after every run")
