import pytest

from tests.support.cases import Triage


@pytest.fixture
def triage(api):
    return Triage(api)
