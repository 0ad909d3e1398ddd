import pytest

from tests.support.pages import Pages


@pytest.fixture
def pages(api, backend):
    return Pages(api, backend)
