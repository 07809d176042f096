"""The most active agents, users and room participants."""

from dataclasses import dataclass
from typing import Literal

from fastapi import Response

from meterline_reports.dashboard.rendering import page_router, render
from meterline_reports.dashboard.tables import PageNumber, Table, paging
from meterline_reports.dashboard.view import Viewing
from meterline_reports.usage.catalog import REPORTS, ReportName

router = page_router()


@dataclass(frozen=True)
class Ranking:
    report: ReportName
    title: str
    meaning: str
    unit: str


Who = Literal["agents", "users", "participants"]

RANKINGS: dict[Who, Ranking] = {
    "agents": Ranking(
        "active_agents",
        "Most Active Managed Agents",
        "Minutes in which an agent had a session open, whether or not a model was working.",
        "Runtime minutes",
    ),
    "users": Ranking(
        "llm_proxy_usage_by_agent_user",
        "Most Active Managed Agent Users",
        "Tokens that each user's turns took, with each agent.",
        "Tokens",
    ),
    "participants": Ranking(
        "active_room_participants",
        "Most Active Room Participants",
        "Minutes in which a participant was connected to a room.",
        "Connected minutes",
    ),
}


@router.get("/active/{who}")
def most_active(
    who: Who, view: Viewing, agent: str | None = None, page: PageNumber = 1
) -> Response:
    ranking = RANKINGS[who]
    found = view.usage(ranking.report, agent=agent, **paging(page)).page()
    return render(
        "active",
        view=view,
        who=who,
        agent=agent,
        ranking=ranking,
        figure=REPORTS[ranking.report].largest,
        found=found,
        table=Table(found.usage, page, found.has_more),
    )
