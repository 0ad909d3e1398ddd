"""Encrypts the addresses and secrets of destinations, if a key is set.

A `Destination` holds them as they are stored. They are decrypted only to be used, so that a missing key
holds up sending and nothing else.
"""

import base64
import hashlib
from dataclasses import replace

from cryptography.fernet import Fernet, InvalidToken

from flakeboard.domain.alerts.destinations import Destination
from flakeboard.settings import Settings
from flakeboard.store.alerts import destinations
from flakeboard.store.database import Transaction
from flakeboard.store.projects import lock_project

UNREADABLE = (
    "Its address or secret is encrypted with a key that this server lacks. Set FLAKEBOARD_ENCRYPTION_KEY to "
    "that key, or give the destination its address again and, for a webhook, a new secret."
)
_MARK = "encrypted:"  # with which no address or secret begins


class Cipher:
    """The first key encrypts, and any of them decrypts."""

    def __init__(self, settings: Settings) -> None:
        digests = (hashlib.sha256(key.encode()).digest() for key in settings.encryption_key)
        self._keys = [Fernet(base64.urlsafe_b64encode(digest)) for digest in digests]

    def encrypt(self, text: str) -> str:
        return _MARK + self._keys[0].encrypt(text.encode()).decode() if self._keys else text

    def decrypt(self, stored: str) -> str | None:
        """None if no key fits."""
        if not stored.startswith(_MARK):
            return stored
        return next(filter(None, (_decrypt(key, stored) for key in self._keys)), None)

    def with_first_key(self, stored: str) -> str:
        """A value that no key decrypts is left as it is, since its key may be restored."""
        text = self.decrypt(stored)
        if text is None or not self._keys or _decrypt(self._keys[0], stored):
            return stored
        return self.encrypt(text)

    def can_read(self, destination: Destination) -> bool:
        return all(map(self.decrypt, filter(None, (destination.url, destination.secret))))


def encrypt_destinations(tx: Transaction, settings: Settings) -> None:
    """Those that were stored with no key, or with an earlier one."""
    cipher = Cipher(settings)
    listed = destinations.all_destinations(tx) if settings.encryption_key else ()
    for project_id in sorted({each.project_id for each in listed}):
        lock_project(tx, project_id)  # another server may be running
        for stored in destinations.list_destinations(tx, project_id):
            current = replace(
                stored,
                url=cipher.with_first_key(stored.url),
                secret=stored.secret and cipher.with_first_key(stored.secret),
                old_secret=stored.old_secret and cipher.with_first_key(stored.old_secret),
            )
            if current != stored:
                destinations.save_destination(tx, current)


def _decrypt(key: Fernet, stored: str) -> str | None:
    try:
        return key.decrypt(stored.removeprefix(_MARK)).decode()
    except InvalidToken:
        return None
