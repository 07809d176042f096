"""Chooses the destination from arguments and settings."""

import os
import re

from meterline.delivery.http import http_destination
from meterline.delivery.transport import Destination


def choose_destination(
    project_id: str, url: str | None, token: str | None, topic: str | None
) -> Destination:
    """Arguments win over settings, and among settings a topic wins. Raises ValueError."""
    if url and topic:
        raise ValueError("pass url= or topic=, not both")
    if not url and (topic := topic or os.environ.get("METERLINE_PUBSUB_TOPIC")):
        return _topic_destination(topic, project_id)
    if url := url or os.environ.get("METERLINE_URL"):
        return http_destination(url, token or os.environ.get("METERLINE_TOKEN"))
    raise ValueError(
        "no destination: pass url= and token=, or topic=; "
        "or set METERLINE_URL and METERLINE_TOKEN, or METERLINE_PUBSUB_TOPIC"
    )


def _topic_destination(topic: str, project_id: str) -> Destination:
    if not re.fullmatch(r"projects/[^/\s]+/topics/[^/\s]+", topic):
        raise ValueError("the topic must look like projects/PROJECT/topics/TOPIC")
    try:
        from meterline.delivery.pubsub import pubsub_destination
    except ImportError as error:
        raise ValueError(
            "a topic needs the pubsub extra: in a checkout of Meterline, pip install '.[pubsub]'"
        ) from error
    return pubsub_destination(topic, project_id)
