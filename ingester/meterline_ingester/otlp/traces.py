"""What a span's place in its trace decides: whose call it is, and whether it counts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_MAX_DEPTH = 128
"""A bound on the work for one span, and an end to any cycle of parents."""


@dataclass
class Link:
    """A row of `otlp_spans`."""

    project_id: str
    trace_id: str
    span_id: str
    parent_id: str
    ended: int
    has_usage: bool
    failure: str
    is_attempt: bool
    agent_id: str
    agent_name: str
    agent_version: str
    session_id: str
    arrived: int = 0

    @property
    def event_id(self) -> str:
        return self.trace_id + self.span_id


class Attribution(NamedTuple):
    agent_id: str
    agent_name: str
    agent_version: str
    session_id: str


Holds = Callable[[Link], bool]
"""Whether a span has something that the spans around it may repeat."""


class Trace:
    """The spans of one trace that have arrived, each as it first did."""

    def __init__(self, links: Iterable[Link]) -> None:
        self.links: dict[str, Link] = {}
        for link in links:
            if link.arrived < self.links.setdefault(link.span_id, link).arrived:
                self.links[link.span_id] = link
        self._first_below: dict[Holds, dict[str, int]] = {}

    def came_whole(self) -> bool:
        """Whether every span came at once, and with its parent."""
        links = self.links.values()
        return len({link.arrived for link in links}) == 1 and all(
            link.parent_id in self.links for link in links if link.parent_id
        )

    def ancestry(self, link: Link) -> list[Link]:
        """The span, its parent and so on, as far as they have arrived."""
        line = [link]
        while (parent := self.links.get(line[-1].parent_id)) and len(line) < _MAX_DEPTH:
            line.append(parent)
        return line

    def counted_as(self, link: Link, holds: Holds) -> Link | None:
        """The span under whose identity this delivery's event is stored, or None for no event.

        Layers of instrumentation nest several spans for one call. The innermost count, unless an
        outer one arrived first. Then they are stored as repeats of it, and change nothing.
        """
        first_below = self._first_arrivals_below(holds)
        if link.is_attempt:
            # Its parent describes only the last attempt, but an inner layer describes them all.
            return None if link.parent_id in first_below else link
        if link.span_id in first_below:
            return None
        first_delivery = link.arrived == self.links[link.span_id].arrived
        for outer in reversed(self.ancestry(link)[1:]):
            if holds(outer):
                inner = first_below.get(outer.span_id, link.arrived)
                # An outer span that is stamped later, yet is here already, came at the same
                # moment through another process, which may not have seen this one.
                overtook = first_delivery and inner == link.arrived < outer.arrived
                if outer.arrived < inner or overtook:
                    return outer
        return link

    def _first_arrivals_below(self, holds: Holds) -> dict[str, int]:
        if holds not in self._first_below:
            first: dict[str, int] = {}
            for link in filter(holds, self.links.values()):
                for each in () if link.is_attempt else self.ancestry(link):
                    outer = each.parent_id
                    first[outer] = min(link.arrived, first.get(outer, link.arrived))
            self._first_below[holds] = first
        return self._first_below[holds]


Traces = dict[tuple[str, str], Trace]
"""By project and trace id."""


def attribution(ancestry: Sequence[Link]) -> Attribution:
    """The nearest agent and session named. Further spans of that agent fill in its fields."""
    agent_id = name = version = session = ""
    settled = False
    for link in ancestry:
        session = session or link.session_id
        if settled or not (link.agent_id or link.agent_name):
            continue
        if agent_id and link.agent_id:
            settled = agent_id != link.agent_id
        elif agent_id or name:
            settled = name != link.agent_name
        if not settled:
            agent_id, name = agent_id or link.agent_id, name or link.agent_name
            version = version or link.agent_version
    return Attribution(agent_id or name, name, version, session)
