"""The demo's agents, running now and recording through the real exporter. No model is called."""

import contextlib
import random
import threading
from typing import Any

from meterline import Exporter
from meterline_cli.demo.cast import (
    AGENTS,
    GUARDRAIL,
    GUARDRAIL_MODEL,
    PROJECT,
    QUOTE_TOOL,
    Agent,
    any_participant,
    any_usage,
)

_SECONDS_BETWEEN_SESSIONS = 5


class LiveAgents:
    def __init__(self, url: str, token: str, spool_dir: str) -> None:
        self._exporter = Exporter(PROJECT, url=url, token=token, spool_dir=spool_dir)
        self._rng = random.Random()
        self._tools: dict[str, Any] = {}
        exec(compile(QUOTE_TOOL, "<tool>", "exec"), self._tools)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="meterline-demo")
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()
        self._exporter.close()

    def _run(self) -> None:
        weights = [agent.sessions_an_hour for agent in AGENTS]
        while not self._stopping.is_set():
            self._converse(self._rng.choices(AGENTS, weights)[0])
            self._stopping.wait(_SECONDS_BETWEEN_SESSIONS)

    def _converse(self, agent: Agent) -> None:
        rng = self._rng
        name, anonymous = any_participant(rng, agent)
        with self._exporter.session(
            agent.id, agent.name, agent_version="live", room=agent.room
        ) as session:
            turn = session.turn(name, anonymous=anonymous, annotations={"team": agent.team})
            turn.record_usage(agent.provider, agent.model, any_usage(rng, agent, first=False))
            if agent.name == "pricing-assistant":
                order = {"qty": 3, "sku": rng.choice(["bolt", "bolt", "withdrawn"])}
                with contextlib.suppress(KeyError), turn.tool("managed_python.quote_total"):
                    self._tools["quote_total"](order, {"bolt": 2})
            if agent.guarded:
                for attempt in turn.guardrail(GUARDRAIL, "output"):
                    with attempt:
                        attempt.record_usage("openai", GUARDRAIL_MODEL, {"input_tokens": 4000})
                        if rng.random() < 0.05:
                            attempt.reject()
