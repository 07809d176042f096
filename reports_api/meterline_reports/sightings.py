"""A project's agents by their latest names, and when each kind of event was last seen."""

from meterline.vocabulary import EventKind
from meterline_store.connection import Store


class Sightings:
    def __init__(self, store: Store, project: str) -> None:
        kinds, agents, names, times = store.columns(
            """
            SELECT kind, agent_id, agent_name, toUnixTimestamp64Milli(latest.1) FROM sightings
            WHERE project_id = {project:String} ORDER BY latest, agent_name
            """,
            {"project": project},
        ) or ((), (), (), ())
        self._latest: dict[str, int] = dict(zip(kinds, times, strict=True))
        self._named = [pair for pair in zip(agents, names, strict=True) if pair[0]]
        self.names: dict[str, str] = {agent: agent for agent, _ in self._named}
        """Each agent's latest name, or its id if it never had one."""
        self.names.update(pair for pair in self._named if pair[1])

    def name(self, agent_id: str) -> str:
        return self.names.get(agent_id, agent_id)

    def ids_named(self, name: str) -> list[str]:
        """The agents that have this name now or, if there are none, had it once."""
        current = [agent for agent, latest in self.names.items() if latest == name]
        return current or [agent for agent, former in self._named if former == name]

    def ids_for(self, id_or_name: str) -> list[str]:
        return [id_or_name] if id_or_name in self.names else self.ids_named(id_or_name)

    def latest_event(self, kind: EventKind) -> int | None:
        return self._latest.get(kind)


def projects_with_events(store: Store) -> set[str]:
    return {row["project_id"] for row in store.rows("SELECT DISTINCT project_id FROM sightings")}
