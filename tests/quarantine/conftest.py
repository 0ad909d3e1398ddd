import pytest

from tests.support.quarantining import Keeper


@pytest.fixture
def keeper(api):
    return Keeper(api)
