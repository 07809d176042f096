"""Who is connected: an agent's session, and a room's participant."""

from collections.abc import Mapping
from typing import Self

from meterline import labels, scope
from meterline.delivery import Delivery
from meterline.labels import Fields
from meterline.turn import Turn
from meterline.twins import Twins


class Session:
    """An agent's conversation. Made by `Exporter.session`; open until closed or forgotten."""

    def __init__(self, delivery: Delivery, twins: Twins, session_labels: Fields) -> None:
        self._delivery = delivery
        self._twins = twins
        self._labels = session_labels
        self._agent = ("agent", session_labels.get("agent_id") or session_labels.get("agent_name"))
        if self._agent[1]:
            delivery.activity.open(self._agent, self, labels.of_agent(session_labels))

    def turn(
        self,
        participant_name: str | None = None,
        *,
        anonymous: bool = False,
        charged_principal: str | None = None,
        annotations: Mapping[str, str] | None = None,
    ) -> Turn:
        """A turn for a named participant, an anonymous one, or an unknown one.

        Directly inside `with session:`, it is the current turn until the next one is made.
        """
        turn_labels = labels.extended(
            self._labels,
            annotations,
            participant_name=None if anonymous else participant_name,
            charged_principal=charged_principal,
        )
        if anonymous:
            turn_labels["anonymous"] = True
        turn = Turn(self._delivery.queue, self._twins, turn_labels)
        scope.offer(turn, self)
        return turn

    def close(self) -> None:
        """Ends the session's activity. Its turns can still record."""
        self._delivery.activity.close(self._agent, self)

    def __enter__(self) -> Self:
        scope.enter(Turn(self._delivery.queue, self._twins, self._labels), self)
        return self

    def __exit__(self, *exception: object) -> None:
        scope.leave(self)
        self.close()


class Participant:
    """A person in a room. Made by `Exporter.participant`; connected until closed or forgotten."""

    def __init__(self, delivery: Delivery, room: str, participant_name: str) -> None:
        present = {
            "room": labels.label(room) or labels.UNKNOWN,
            "participant_name": labels.label(participant_name) or labels.UNKNOWN,
        }
        self._activity = delivery.activity
        self._key = ("participant", *present.values())
        self._activity.open(self._key, self, present)

    def close(self) -> None:
        self._activity.close(self._key, self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
