import pytest

from flakeboard.probe.reporting.config import DEFAULT_URL, ConfigError, ServerConfig, find_destination
from tests.support.checkouts import checkout, write

TABLE = '[tool.flakeboard]\nurl = "https://table.example/"\nproject = "table"\n'


def test_options_beat_variables_which_beat_the_table(tmp_path):
    write(tmp_path, {"pyproject.toml": TABLE, "package/pyproject.toml": "[project]\n"})
    folder = tmp_path / "package"
    variables = {"FLAKEBOARD_URL": "http://variable.example", "FLAKEBOARD_PROJECT": "variable"}
    assert find_destination(folder, dict.fromkeys(variables, "")) == ServerConfig(
        "https://table.example", "table"
    )
    assert find_destination(folder, variables) == ServerConfig("http://variable.example", "variable")
    assert find_destination(folder, variables, "http://o.example", "o") == ServerConfig(
        "http://o.example", "o"
    )


def test_a_repository_is_named_after_itself_and_ignores_tables_above_it(tmp_path):
    write(tmp_path, {"pyproject.toml": TABLE})
    repo = checkout(tmp_path / "My Shop", {"tests/a.py": ""})
    assert find_destination(repo / "tests", {}) == ServerConfig(DEFAULT_URL, "My-Shop")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("url = ", "not valid TOML"),
        ("url = 1", "must be a string"),
        ('automatic = "no"', "must be true or false"),
        ('projekt = "a"', "no key 'projekt'"),
        ('token = "secret"', "set FLAKEBOARD_TOKEN"),
        ('project = "a/b"', "cannot name a project"),
        ('project = ".."', "cannot name a project"),
        ('url = "flakes.example:8750"', "not a server's address"),
        ('url = "file:///reports"', "not a server's address"),
        ('url = "http://flakes.example:port"', "not a server's address"),
        ('url = "https://me:secret@flakes.example"', "no credentials"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, line, complaint):
    write(tmp_path, {"pyproject.toml": f"[tool.flakeboard]\n{line}\n"})
    with pytest.raises(ConfigError, match=complaint) as refusal:
        find_destination(tmp_path, {})
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{"flakeboard": ', "not valid JSON"),
        ('{"flakeboard": "shop"}', "must be an object"),
        ('{"flakeboard": {"projekt": "a"}}', "no key 'projekt'"),
        ('{"flakeboard": {"token": "secret"}}', "set FLAKEBOARD_TOKEN"),
    ],
)
def test_package_json_has_the_same_table_and_rules(tmp_path, text, complaint):
    files = {
        "package.json": '\ufeff{"flakeboard": {"url": "https://twin.example", "project": "twin"}}',
        "web/package.json": '{"scripts": {"test": "flakeboard run -- jest"}}',
        "wrong/package.json": text,
    }
    write(tmp_path, files)
    assert find_destination(tmp_path / "web", {}) == ServerConfig("https://twin.example", "twin")
    with pytest.raises(ConfigError, match=complaint):
        find_destination(tmp_path / "wrong", {})
