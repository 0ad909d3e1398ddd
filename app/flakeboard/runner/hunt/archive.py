"""Where hunts go and recipes come from: the server if it answers, and the state folder in any case."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from flakeboard.client.answers import parse_answer
from flakeboard.client.api import Client
from flakeboard.domain.errors import InvalidError, NotFoundError
from flakeboard.domain.hunts.recipe import Recipe
from flakeboard.domain.hunts.report import HuntReport
from flakeboard.domain.hunts.result import HuntFinding, Tally
from flakeboard.domain.names import TestName
from flakeboard.probe.reporting.config import state_folder
from flakeboard.probe.reporting.transport import ServerError
from flakeboard.wire.hunts import HuntReceipt, NewHunt, NewReplay

ANSWER_SECONDS = 20.0
HUNTS_CONSULTED = 10
MOST_WAITING_REPLAYS = 20  # somebody with no server at all never sends them


@dataclass(frozen=True)
class StoredHunt:
    hunt: dict[str, Any]  # a `NewHunt`, as JSON
    sent: bool
    replays: tuple[dict[str, Any], ...] = ()  # each a `NewReplay` that has yet to be sent, oldest first


class LocalStore:
    def __init__(self, environ: Mapping[str, str], project: str) -> None:
        self._folder = state_folder(environ) / "hunts" / project

    def keep(self, test: str, kept: StoredHunt) -> None:
        self._write(self._path(test, "hunt"), json.dumps({"format": 1, **asdict(kept)}))

    def find(self, test: str) -> StoredHunt | None:
        try:
            content = json.loads(self._path(test, "hunt").read_bytes())
            return StoredHunt(
                dict(content["hunt"]), bool(content["sent"]), tuple(map(dict, content["replays"]))
            )
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def keep_recipe(self, test: str, text: str) -> Path:
        path = self._path(test, "recipe")
        self._write(path, text)
        return path

    def _path(self, test: str, kind: str) -> Path:
        return self._folder / f"{hashlib.sha256(os.fsencode(test)).hexdigest()[:16]}.{kind}.json"

    def _write(self, path: Path, text: str) -> None:
        """A file appears whole or not at all, and only its owner can read it."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=self._folder, delete=False) as file:
            file.write(text)
        os.replace(file.name, path)


@dataclass(frozen=True)
class Reproduction:
    recipe: Recipe
    reproduced: Tally
    hunt: int | None  # its id on the server, if it came from there
    order_matters: bool
    further: tuple[tuple[Recipe, Tally], ...] = ()  # the other recipes that are known to fail the test


@dataclass(frozen=True)
class Archive:
    client: Client
    store: LocalStore
    origin: Mapping[str, str]
    warn: Callable[[str], None]

    def file(self, report: HuntReport, names: TestName | None) -> HuntReceipt | None:
        report = report.masked()
        hunt = self._as_json(report, *((names.classname, names.name) if names else (None, None)))
        receipt = self._post("/hunts", hunt, "The hunt is attached to no case")
        if report.recipe is not None:
            self._keep(report.test, StoredHunt(hunt, sent=receipt is not None))
        for victim in report.victims:
            if self.store.find(victim.test) is None:
                own = self._as_json(report.for_victim(victim), victim.classname, victim.name)
                self._keep(victim.test, StoredHunt(own, sent=receipt is not None))
        return receipt

    def _as_json(self, report: HuntReport, classname: str | None, name: str | None) -> dict[str, Any]:
        result = asdict(report)
        hunted_as = result.pop("test")
        return asdict(
            NewHunt(**result, hunted_as=hunted_as, classname=classname, name=name, origin=dict(self.origin))
        )

    def reproduction(self, test: str) -> Reproduction:
        """The latest hunt that made the test fail. What was done offline is sent first."""
        kept = self.store.find(test)
        if kept and not kept.sent:
            receipt = self._post("/hunts", kept.hunt, "Using the recipe kept on this machine")
            known = _reproduction(kept.hunt, receipt.id if receipt else None)
        elif latest := self._latest(test):
            known = latest
        elif kept:
            known = _reproduction(kept.hunt, None)
        else:
            raise NotFoundError(f"No hunt has reproduced {test} yet. Hunt for it on the code before the fix.")
        if kept and known.hunt is not None:
            self._send_replays(test, kept, known)
        return known

    def file_replay(self, test: str, hunt: int | None, tally: Tally, *, load: bool) -> HuntReceipt | None:
        """Without a `hunt` on the server, the replay waits beside the recipe that it followed."""
        replay = asdict(NewReplay(tally.failures, tally.runs, dict(self.origin), in_suite=True, load=load))
        if hunt is not None:
            return self._post(f"/hunts/{hunt}/replays", replay, "The replay counts for no case")
        if kept := self.store.find(test):
            self._keep(test, replace(kept, replays=(*kept.replays, replay)[-MOST_WAITING_REPLAYS:]))
        return None

    def _latest(self, test: str) -> Reproduction | None:
        query = {"hunted_as": test, "reproduced": "true", "limit": str(HUNTS_CONSULTED)}
        try:
            items = self.client.request("GET", "/hunts", query=query, timeout=ANSWER_SECONDS)["items"]
            # Another test's hunt knows of one polluter only, so the test's own latest hunt still holds.
            own = next((place for place, item in enumerate(items) if not item.get("found_by")), len(items))
            if items:
                return _reproduction(items[0], int(items[0]["id"]), items[1 : own + 1])
        except (ServerError, AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
            self.warn(f"No recipe came from the server: {error}")
        return None

    def _send_replays(self, test: str, kept: StoredHunt, known: Reproduction) -> None:
        """They leave the local store first, since one that counted twice would be false proof."""
        self._keep(test, StoredHunt(kept.hunt, sent=True))
        if _reproduction(kept.hunt, None).recipe == known.recipe:  # or somebody has hunted since
            for replay in kept.replays:
                self._post(f"/hunts/{known.hunt}/replays", replay, "An earlier replay counts for no case")

    def _post(self, path: str, body: object, consequence: str) -> HuntReceipt | None:
        try:
            answer = self.client.request("POST", path, body, timeout=ANSWER_SECONDS)
            return parse_answer(HuntReceipt, answer)
        except ServerError as error:
            self.warn(f"{consequence}. {error}")
        except ValueError:
            self.warn(f"{consequence}. {self.client.destination.url} did not answer as Flakeboard does.")
        return None

    def _keep(self, test: str, kept: StoredHunt) -> None:
        try:
            self.store.keep(test, kept)
        except OSError as error:
            self.warn(f"The recipe could not be kept on this machine: {error}")


def _reproduction(
    hunt: Mapping[str, Any], hunt_id: int | None, earlier: Sequence[Mapping[str, Any]] = ()
) -> Reproduction:
    """Only recipes and their counts are taken. The command that the hunt was run with is never used."""
    recipe, reproduced = _counted_recipe(hunt)
    parts = (part for each in (hunt, *earlier) for part in (each, *each.get("pollutions", ())))
    further = tuple(each for each in dict(map(_counted_recipe, parts)).items() if each[0] != recipe)
    return Reproduction(recipe, reproduced, hunt_id, hunt.get("finding") == HuntFinding.ORDER, further)


def _counted_recipe(part: object) -> tuple[Recipe, Tally]:
    match part:
        case {"recipe": recipe, "reproduced": {"failures": int(failures), "runs": int(runs)}} if (
            failures and Tally(failures, runs).is_possible
        ):
            return Recipe.from_json(recipe), Tally(failures, runs)
    raise InvalidError("The stored hunt does not say how often its recipe failed. Hunt again.")
