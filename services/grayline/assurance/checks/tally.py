"""What a check is handed, and how its verdicts become a result."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from grayline.assurance.blocking import LeafLoad, leaf_loads
from grayline.assurance.roce import Hop, hops
from grayline.model.acceptance import CheckProblem, CheckResult, Gap, Outcome
from grayline.model.names import Place
from grayline.model.topology import DeviceView
from grayline.model.units import counted
from grayline.topology.wiring import End, Link, Wiring

_EXAMPLES = 3
_LISTED = 6
# Of one problem.
_MAX_COMPONENTS = 32
Subject = Link | End | DeviceView | Place


class Site(Wiring):
    """With what several checks need."""

    @cached_property
    def loads(self) -> list[LeafLoad]:
        return leaf_loads(self)

    @cached_property
    def hops(self) -> list[Hop]:
        return hops(self)


def places_of(subject: Subject) -> list[Place]:
    if isinstance(subject, Link):
        return subject.places
    if isinstance(subject, End):
        return [subject.place]
    return [subject if isinstance(subject, Place) else Place(subject.name)]


def listed(items: Iterable[object]) -> str:
    texts = list(map(str, items))
    return ", ".join(texts[:_LISTED]) + (f" and {len(texts) - _LISTED} more" if len(texts) > _LISTED else "")


class Tally:
    """With a `device`, only verdicts that name it count."""

    def __init__(self, device: str | None, max_problems: int | None) -> None:
        self._device, self._max_problems = device, max_problems
        self._passed = self._failed = 0
        self._problems: list[CheckProblem] = []
        self._gaps: Counter[str] = Counter()
        self._examples: dict[str, list[Place]] = defaultdict(list)
        # A figure worth reading whatever the outcome.
        self.remark = ""

    def concerns(self, *subjects: Subject) -> bool:
        return self._device is None or any(
            place.device == self._device for subject in subjects for place in places_of(subject)
        )

    def ok(self, *subjects: Subject) -> None:
        self._passed += self._device is None or self.concerns(*subjects)

    def fail(self, subjects: Iterable[Subject], text: str, fix: str) -> None:
        places = list(dict.fromkeys(place for subject in subjects for place in places_of(subject)))
        if self.concerns(*places):
            self._failed += 1
            if self._max_problems is None or len(self._problems) < self._max_problems:
                self._problems.append(CheckProblem(places[:_MAX_COMPONENTS], text, fix))

    def ok_each(self, ends: list[End]) -> None:
        """For ports of one device."""
        self._passed += len(ends) * self.concerns(ends[0])

    def unknown_each(self, reason: str, ends: list[End]) -> None:
        """For ports of one device."""
        for end in ends[:_EXAMPLES]:
            self.unknown(reason, end)
        if self.concerns(ends[0]):
            self._gaps[reason] += len(ends[_EXAMPLES:])

    def unknown(self, reason: str, *subjects: Subject) -> None:
        if self._device is None or not subjects or self.concerns(*subjects):
            count = self._gaps[reason] = self._gaps[reason] + 1
            if count <= _EXAMPLES and subjects:
                self._examples[reason].append(places_of(subjects[0])[0])

    def result(self, check: "Check") -> CheckResult:
        checked = self._passed + self._failed
        if self._failed:
            status, summary = Outcome.FAILED, counted(self._failed, "problem")
        elif checked:
            status, summary = Outcome.PASSED, f"{checked} checked"
        elif self._gaps:
            status, summary = Outcome.NOT_MEASURED, ""
        else:
            status, summary = Outcome.NOT_APPLICABLE, check.absent if self._device is None else "not for this device"
        if checked and (gaps := self._gaps.total()):
            summary += f", {gaps} not measured"
        return CheckResult(
            id=check.id,
            title=check.title,
            status=status,
            summary="; ".join(filter(None, [summary or self._gaps.most_common(1)[0][0], self.remark])),
            checked=checked,
            problems=self._problems,
            omitted=self._failed - len(self._problems),
            not_measured=[Gap(reason, count, self._examples[reason]) for reason, count in self._gaps.most_common()],
        )


class Check(NamedTuple):
    id: str
    title: str
    run: Callable[[Site, Tally], None]
    # Why it does not apply, if it finds nothing to judge.
    absent: str = "the input shows no link"
    # Whether it can say nothing about a fabric of which no cable is known.
    needs_links: bool = True
