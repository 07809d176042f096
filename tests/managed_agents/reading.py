"""The two ways of reading a session, and what the reports then say."""

from decimal import Decimal

from meterline import Exporter
from meterline.managed_agents import AccountReader, SessionRecorder
from tests.service import ADMIN_TOKEN


def exporter_for(project):
    return Exporter(project.id, url=project.service.url, token=ADMIN_TOKEN)


def feed(project, session, events):
    with exporter_for(project) as exporter:
        recorder = SessionRecorder(exporter, session)
        for event in events:
            recorder.record(event)
        assert exporter.flush(30)


def live(project, api, script):
    """The primary thread's stream, as the SDK parses it."""
    api.sessions = [script]
    with api.client() as client:
        session = client.beta.sessions.create(agent="agent_lead", environment_id="env")
        with client.beta.sessions.events.stream(session.id) as stream:
            feed(project, session, stream)


def stored(project, api, script):
    api.sessions = [script]
    with api.client() as client, exporter_for(project) as exporter:
        reader = AccountReader(client, exporter, requests_per_minute=10**6)
        assert reader.read_session(client.beta.sessions.retrieve(script.id))


def quantities(project, **filters):
    rows = project.report("llm_proxy_usage", group_by="usage_type", **filters)["usage"]
    return {row["usage_type"]: row["quantity"] for row in rows}


def cost(project, **filters):
    totals = project.report("cost", **filters)["totals"]
    assert totals["unpriced_calls"] == 0
    return Decimal(totals["cost"])


def failures(project):
    """Each failure's operation, outcome and code, oldest first."""
    events = reversed(project.failures()["events"])
    return [(each["operation"], each["outcome"], each.get("error_code")) for each in events]


def everything_stored(project):
    """Every row of the project, in any table, as text."""
    store = project.service.store
    tables = store.rows(
        "SELECT table FROM system.columns WHERE database = currentDatabase()"
        " AND name = 'project_id' AND table IN (SELECT name FROM system.tables"
        " WHERE database = currentDatabase() AND total_rows > 0)"
    )
    query = "SELECT toString(tuple(*)) FROM {table:Identifier} WHERE project_id = {id:String}"
    return str([store.rows(query, row | {"id": project.id}) for row in tables])
