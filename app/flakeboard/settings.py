"""The server's settings: `FLAKEBOARD_*` variables. Each is documented in docs/settings.md."""

import re
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

import platformdirs
from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

_PUBLIC_URL = re.compile(
    r"https?://([\w.-]+|\[[0-9a-f:]+\])(:\d+)?(/[\w~-][\w.~-]*)*", re.ASCII | re.IGNORECASE
)
# Under one of these, a path with the sub-path stripped could not be told from one with it kept.
_OWN_PATHS = ("/account/", "/api/", "/people/", "/projects/", "/static/", "/tokens/", "/upload/")
_SHORTEST_KEY = 32
_AnyCase = BeforeValidator(lambda value: str(value).lower())


class SettingsError(Exception):
    """A variable holds something that its setting cannot take."""


def _default_database_url() -> str:
    folder: Path = platformdirs.user_data_path("flakeboard", appauthor=False)
    return f"sqlite:///{folder / 'flakeboard.db'}"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FLAKEBOARD_", env_ignore_empty=True, frozen=True)

    database_url: str = Field(default_factory=_default_database_url, repr=False)

    auth: Annotated[Literal["auto", "required"], _AnyCase] = "auto"
    public_url: str | None = None  # with any sub-path, and no slash at its end
    trusted_proxies: Annotated[tuple[IPv4Network | IPv6Network, ...], NoDecode] = ()
    sso_header: str | None = Field(default=None, pattern=r"^[A-Za-z0-9-]+$")
    sso_role: Annotated[Literal["viewer", "member"], _AnyCase] = "viewer"
    allow_private_destinations: bool = False
    encryption_key: Annotated[tuple[str, ...], NoDecode] = Field(default=(), repr=False)  # the newest first

    log_format: Annotated[Literal["text", "json"], _AnyCase] = "text"
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _AnyCase] = "warning"

    workers: PositiveInt = 2

    max_sent_bytes: PositiveInt = 100_000_000
    max_expanded_bytes: PositiveInt = 500_000_000
    max_cases: PositiveInt = 1_000_000
    max_files: PositiveInt = 20_000
    max_depth: PositiveInt = 100
    max_waiting_uploads: PositiveInt = 200
    max_analysed_attempts: PositiveInt = 150_000_000

    max_attachment_bytes: NonNegativeInt = 50_000_000
    max_upload_attachments: PositiveInt = 1000
    max_upload_attachment_bytes: PositiveInt = 250_000_000
    max_project_attachment_bytes: PositiveInt = 5_000_000_000

    @field_validator("public_url")
    @classmethod
    def _check_public_url(cls, given: str | None) -> str | None:
        if given is None:
            return None
        url = given.strip().rstrip("/")
        if not _PUBLIC_URL.fullmatch(url) or urlsplit(url).port == 0:
            raise ValueError("Write the address that people use, such as https://ci.example.com/flakeboard")
        parts = urlsplit(url)
        if f"{parts.path}/".startswith(_OWN_PATHS):
            raise ValueError(f"Flakeboard has pages of its own under {parts.path}. Choose another sub-path")
        # As a browser writes it in `Origin`.
        host = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
        return f"{parts.scheme}://{host}{parts.path}"

    @field_validator("trusted_proxies", mode="before")
    @classmethod
    def _read_networks(cls, given: object) -> object:
        if not isinstance(given, str):
            return given
        try:
            networks = [ip_network(part, strict=False) for part in given.replace(",", " ").split()]
        except ValueError:
            raise ValueError("List addresses or networks, such as 127.0.0.1,10.0.5.0/24") from None
        if any(network.prefixlen == 0 for network in networks):
            raise ValueError("That would trust everyone. List only the proxy's own address or network")
        return networks

    @field_validator("encryption_key", mode="before")
    @classmethod
    def _read_keys(cls, given: object) -> object:
        if not isinstance(given, str):
            return given
        keys = [key.strip() for key in given.split(",")]
        if any(len(key) < _SHORTEST_KEY for key in keys):
            raise ValueError(f"A key needs {_SHORTEST_KEY} characters. Make one with `openssl rand -hex 32`")
        return keys

    @field_validator("sso_header")
    @classmethod
    def _need_a_proxy(cls, header: str | None, info: ValidationInfo) -> str | None:
        if header and not info.data.get("trusted_proxies"):
            raise ValueError("Anyone can send a header, so name its proxy in FLAKEBOARD_TRUSTED_PROXIES")
        return header


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"FLAKEBOARD_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors())
        raise SettingsError(" ".join(faults).replace("Value error, ", "")) from None
