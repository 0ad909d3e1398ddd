import pytest

from tests.support.hunting import project_in


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    with project_in(tmp_path, monkeypatch) as project:
        yield project
