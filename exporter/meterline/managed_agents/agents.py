"""Who runs on a thread. Anthropic's events name neither their agent nor their model."""

from dataclasses import dataclass
from typing import Any, Self

from meterline.labels import UNKNOWN
from meterline.providers.fields import Fields, fields

_PREBUILT = {"bash", "edit", "glob", "grep", "read", "web_fetch", "web_search", "write"}


@dataclass(frozen=True)
class ThreadAgent:
    labels: dict[str, Any]
    """The agent and session fields of its wire events."""
    model: str
    speed: str | None
    inference_geo: str | None
    custom_tools: frozenset[str]
    mcp_tools: dict[str, frozenset[str]]
    """The tools that its configuration lists, by server."""

    @classmethod
    def of(cls, session: Fields, thread: Fields) -> Self:
        """The agent of a child thread, or the session's own.

        An advisor or an inline agent has no id, and a model may have written its name, so its
        work belongs to the session's agent, at its own model's price.
        """
        owner = fields(session.get("agent"))
        runner = fields(thread.get("agent")) if thread.get("parent_thread_id") else owner
        if runner.get("id"):
            owner = runner
        model = runner.get("model")
        config = fields({"id": model} if isinstance(model, str) else model)
        tools = [fields(tool) for tool in runner.get("tools") or ()]
        return cls(
            labels={
                "agent_id": owner.get("id"),
                "agent_name": owner.get("name"),
                "agent_version": owner.get("version"),
                "session_id": session.get("id"),
            },
            model=config.get("id"),
            speed=config.get("speed"),
            inference_geo=config.get("inference_geo"),
            custom_tools=frozenset(t.get("name") for t in tools if t.get("type") == "custom"),
            mcp_tools={
                t.get("mcp_server_name"): frozenset(
                    fields(config).get("name") for config in t.get("configs") or ()
                )
                for t in tools
                if t.get("type") == "mcp_toolset"
            },
        )

    def tool_operation(self, use: Fields) -> str:
        """`toolkit.tool` for a tool use. A name that only the model vouches for is `unknown`."""
        name = use.get("name")
        if use.get("type") == "agent.tool_use":
            return f"agent_toolset.{name if name in _PREBUILT else UNKNOWN}"
        if use.get("type") == "agent.custom_tool_use":
            return f"custom.{name if name in self.custom_tools else UNKNOWN}"
        server = use.get("mcp_server_name")
        # A configuration need not list a server's tools; the policy passes only those it offers.
        offered = server in self.mcp_tools and use.get("evaluated_permission") in ("allow", "ask")
        known = offered or name in self.mcp_tools.get(server, ())
        return f"{self.mcp_toolkit(server)}.{name if known else UNKNOWN}"

    def mcp_toolkit(self, server: str) -> str:
        return f"mcp.{server if server in self.mcp_tools else UNKNOWN}"
