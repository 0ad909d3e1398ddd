"""The secrets in tokens, cookies and links. Only their digests are stored."""

import hashlib
import secrets

TOKEN_PREFIX = "flakeboard_"  # so that people and secret scanners know one when they see it
_CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # they spell no word, and none looks like a digit


def new_secret() -> str:
    return secrets.token_hex(32)


def new_token() -> str:
    return TOKEN_PREFIX + new_secret()


def digest_of(secret: str) -> str:
    """A fast hash is enough for 256 random bits, and the time that finding it takes tells nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def confirmation_code(digest: str) -> str:
    """What `login` shows and its page asks for, so that a link alone cannot trick anyone into approving."""
    drawn = hashlib.sha256(digest.encode()).digest()[:8]
    letters = "".join(_CODE_LETTERS[byte % len(_CODE_LETTERS)] for byte in drawn)
    return f"{letters[:4]}-{letters[4:]}"


def is_confirmation_of(digest: str, typed: str) -> bool:
    return "".join(filter(str.isalnum, typed)).upper() == confirmation_code(digest).replace("-", "")
