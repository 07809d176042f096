"""Runs one turn of a managed agent, and records its usage and failures.

    python examples/managed_agents.py AGENT_ID ENVIRONMENT_ID "A message"

It needs ANTHROPIC_API_KEY, METERLINE_URL, METERLINE_TOKEN and METERLINE_PROJECT.
"""

import os
import sys

from anthropic import Anthropic

from meterline import Exporter
from meterline.managed_agents import AccountReader, SessionRecorder

agent_id, environment_id, text = sys.argv[1:]

with Anthropic() as client, Exporter(os.environ["METERLINE_PROJECT"]) as exporter:
    sessions = client.beta.sessions
    session = sessions.create(agent=agent_id, environment_id=environment_id)
    recorder = SessionRecorder(exporter, session)

    with sessions.events.stream(session.id) as stream:
        message = {"type": "user.message", "content": [{"type": "text", "text": text}]}
        sessions.events.send(session.id, events=[message])
        for event in stream:
            recorder.record(event)
            if event.type in ("session.status_idle", "session.status_terminated"):
                break

    # Adds what this stream could not show, such as the work of child threads.
    AccountReader(client, exporter).read_session(sessions.retrieve(session.id))
