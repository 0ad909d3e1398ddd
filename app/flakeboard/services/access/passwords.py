"""Hashes passwords with Argon2id, at the library's recommended cost."""

import unicodedata

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from flakeboard.domain.access.accounts import check_password

hasher = PasswordHasher()


def hash_new_password(password: str, name: str) -> str:
    check_password(password, name)
    return hasher.hash(_as_bytes(password))


def matching_hash(stored: str | None, password: str) -> str | None:
    """The hash to keep if the password is right: a new one once the recommended cost has risen."""
    if stored is None:
        hasher.hash(
            _as_bytes(password)
        )  # as slow as a real check, so timing does not reveal which names exist
        return None
    try:
        hasher.verify(stored, _as_bytes(password))
    except VerifyMismatchError:
        return None
    return hasher.hash(_as_bytes(password)) if hasher.check_needs_rehash(stored) else stored


def _as_bytes(password: str) -> bytes:
    # Keyboards differ in how they compose an accented letter.
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")
