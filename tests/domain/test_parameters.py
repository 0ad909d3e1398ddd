from dataclasses import fields
from datetime import UTC, datetime

import pytest

from flakeboard.domain.errors import InvalidError
from flakeboard.domain.origin import Env, Origin
from flakeboard.domain.parameters import fingerprint, parse_origin
from flakeboard.web.api.uploads import UploadParameters


def parse(**parameters):
    return parse_origin({"env": "ci"} | parameters)


@pytest.mark.parametrize(
    ("name", "given", "meaning"),
    [
        ("env", "CI", Env.CI),
        ("commit", " ABC123f\n", "abc123f"),
        ("commit", "", None),
        ("branch", "refs/heads/fix/tax", "fix/tax"),
        ("dirty", "False", False),
        ("ancestors", "abc1234, def5678,", ("abc1234", "def5678")),
        ("url", "https://bot:secret@ci.example/job/1", "https://ci.example/job/1"),
        ("started_at", "2026-03-01T10:00:00 01:00", datetime(2026, 3, 1, 9, tzinfo=UTC)),
        ("started_at", "2026-03-01 09:00", datetime(2026, 3, 1, 9, tzinfo=UTC)),
        ("load", "0.25", 0.25),
    ],
)
def test_a_parameter_is_read_as_people_send_it(name, given, meaning):
    assert getattr(parse(**{name: given}), name) == meaning


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("env", "staging"),
        ("commit", "HEAD"),
        ("commit", "$GIT_COMMIT"),
        ("branch", "a" * 300),
        ("host", "a\x00b"),
        ("dirty", "perhaps"),
        ("pull_request", "9" * 10),
        ("url", "javascript:alert(1)"),
        ("started_at", "yesterday"),
        ("started_at", "0001-01-01T00:00:00+14:00"),
        ("load", "nan"),
    ],
)
def test_a_bad_parameter_is_named(name, given):
    with pytest.raises(InvalidError, match=f"parameter {name} is .* must be"):
        parse(**{name: given})


def test_the_api_offers_every_parameter():
    assert {field.name for field in fields(Origin)} <= UploadParameters.model_fields.keys()


def test_a_fingerprint_never_changes_since_it_is_stored():
    origin = parse(commit="abc1234", dirty="false", started_at="2026-03-01T10:00:00+01:00")
    assert fingerprint("digest", origin).hex().startswith("472d97e172609002")
