"""Remembers a form that was sent, so that a repeat gets the first answer and changes nothing.

An answer may hold a token, a link or a cookie. It is encrypted with a key made from the request, which holds
a random value that the server does not keep.
"""

import json
from base64 import urlsafe_b64encode
from dataclasses import dataclass, field
from datetime import timedelta
from hashlib import sha256

from cryptography.fernet import Fernet

from flakeboard.domain.errors import ConflictError
from flakeboard.services.backend import Backend
from flakeboard.store.access import sent_forms

ANSWER_REPEATED_FOR = timedelta(minutes=10)  # short, since a secret is meant to be shown once
REMEMBERED_FOR = timedelta(days=30)  # a browser may send a form again when it restores a tab
LONGEST_WAIT = timedelta(minutes=2)  # the first may have been cut off by a restart

_ALREADY_SENT = "This form was sent before, so nothing was done again. Load the page anew to see the result."


@dataclass(frozen=True, slots=True)
class SentForm:
    backend: Backend
    request: bytes = field(repr=False)
    sender: str | None  # None for whoever has no name yet, as on signing in

    def begin(self) -> bool:
        """Whether it is the first of its kind, which must then be followed by `finish` or `withdraw`."""
        with self.backend.database.write() as tx:
            sent_forms.remove_before(tx, self.backend.now() - REMEMBERED_FOR)
            return sent_forms.add(tx, self._digest, self.backend.now())

    def finish(self, answer: bytes) -> None:
        encrypted = self._cipher.encrypt(json.dumps(self.sender).encode() + b"\n" + answer)
        with self.backend.database.write() as tx:
            sent_forms.save_answer(tx, self._digest, encrypted)

    def withdraw(self) -> None:
        """It was refused, and may be tried again."""
        with self.backend.database.write() as tx:
            sent_forms.remove(tx, self._digest)

    def first_answer(self) -> bytes | None:
        """None while there is none yet."""
        with self.backend.database.read() as tx:
            found = sent_forms.find(tx, self._digest)
        if found is None:
            return None
        sent_at, answer = found
        if self.backend.now() - sent_at > (ANSWER_REPEATED_FOR if answer else LONGEST_WAIT):
            raise ConflictError(_ALREADY_SENT)
        if answer is None:
            return None
        first_sender, _, answer = self._cipher.decrypt(answer).partition(b"\n")
        # On a shared computer, the next person to sign in can go back and have the browser send it again.
        if self.sender and json.loads(first_sender) not in (None, self.sender):
            raise ConflictError(_ALREADY_SENT)
        return answer

    @property
    def _digest(self) -> str:
        return sha256(b"digest " + self.request).hexdigest()

    @property
    def _cipher(self) -> Fernet:
        return Fernet(urlsafe_b64encode(sha256(b"key " + self.request).digest()))
