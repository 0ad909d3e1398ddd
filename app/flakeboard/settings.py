"""The server's settings: `FLAKEBOARD_*` variables. Each is documented in docs/settings.md."""

from pathlib import Path

import platformdirs
from pydantic import Field, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict


class SettingsError(Exception):
    """A variable holds something that its setting cannot take."""


def _default_database_url() -> str:
    folder: Path = platformdirs.user_data_path("flakeboard", appauthor=False)
    return f"sqlite:///{folder / 'flakeboard.db'}"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FLAKEBOARD_", env_ignore_empty=True, frozen=True)

    database_url: str = Field(default_factory=_default_database_url, repr=False)

    max_sent_bytes: PositiveInt = 100_000_000
    max_expanded_bytes: PositiveInt = 500_000_000
    max_cases: PositiveInt = 1_000_000
    max_files: PositiveInt = 20_000
    max_depth: PositiveInt = 100
    max_waiting_uploads: PositiveInt = 200
    max_analysed_attempts: PositiveInt = 15_000_000


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"FLAKEBOARD_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors())
        raise SettingsError(" ".join(faults)) from None
