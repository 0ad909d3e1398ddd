"""What the adapters with a probe have in common: they know the suite, and see what each test touches."""

from collections.abc import Set
from dataclasses import replace

from flakeboard.domain.errors import InvalidError
from flakeboard.domain.findings import HazardKind
from flakeboard.domain.hunts import conclusions
from flakeboard.domain.hunts.adapter import CollectedSuite
from flakeboard.domain.hunts.recipe import Recipe
from flakeboard.domain.hunts.result import Conclusion, Victim
from flakeboard.runner.hunt.adapter import HuntJob, ListingAdapter
from flakeboard.runner.hunt.observations import Observations


class ObservingAdapter(ListingAdapter):
    def __init__(self, job: HuntJob, suite: CollectedSuite, known: Set[str]) -> None:
        super().__init__(job, suite, known)
        self._observations = Observations()
        self._allowed: set[str] = set()

    def shared_with(self, other: str) -> tuple[str, ...]:
        return self._observations.shared(other, self.suite.test)

    def qualify(self, found: Conclusion) -> Conclusion:
        servers = self._observations.resources(self.suite.test, HazardKind.SHARED_SERVER)
        if not servers and not self._observations.saw_everything(self.suite.test):
            servers = self.servers.used()
        return conclusions.allowing_for_servers(found, servers)

    def find_leaks(self, recipe: Recipe, polluter: str, tries: int) -> tuple[str, ...]:
        seen = (
            name for test in recipe.before for name in self._observations.leaks(test) + self.shared_with(test)
        )
        return tuple(dict.fromkeys(seen))

    def with_details(self, victim: Victim) -> Victim:
        names = self._observations.names.get(victim.test)
        classname, name = (names.classname, names.name) if names else (None, None)
        return replace(victim, failure=self._messages.get(victim.test), classname=classname, name=name)

    def live_files(self) -> tuple[str, ...]:
        kinds = HazardKind.WRITES_LIVE_STATE, HazardKind.READS_LIVE_STATE
        return self._observations.resources(self.suite.test, *kinds)

    def _ask_about_writers(self, recipe: Recipe) -> None:
        test = self.suite.test
        undecided = dict.fromkeys(name for name in (test, *recipe.before) if name not in self._allowed)
        writers = {
            name: paths
            for name in undecided
            if name not in self.left_out
            and (paths := self._observations.resources(name, HazardKind.WRITES_LIVE_STATE))
        }
        if not writers:
            return
        if self.job.user.allows(writers):
            self._allowed.update(writers)
        elif test in writers:
            raise InvalidError(
                f"{test} writes live state ({', '.join(writers[test])}), so it was not run again."
                " Pass --yes if repeating it does no harm."
            )
        else:
            self.left_out.update(writers)
            self.note(
                f"Left out after one run, for writing live state: {', '.join(writers)}. --yes keeps them."
            )
