import pytest
from argon2 import PasswordHasher, profiles

from flakeboard.services.access import passwords
from flakeboard.web.app import create_app
from tests.support.access import Team


@pytest.fixture
def team(backend, monkeypatch):
    monkeypatch.setattr(passwords, "hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))
    return Team(backend, create_app(backend, exposed=True))
