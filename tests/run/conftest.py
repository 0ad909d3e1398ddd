import pytest

from tests.support.receivers import receiving


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server
