"""Creates the topic and its subscription, with settings under which no event is lost."""

import contextlib

from google.api_core.exceptions import AlreadyExists
from google.cloud import pubsub_v1

_RETENTION = {"seconds": 7 * 24 * 3600}


def create_topic_and_subscription(topic: str, subscription: str) -> list[str]:
    """Leaves alone what exists already, and returns the names of what it created.

    There is no dead letter topic: the ingester itself counts and acknowledges what it can never
    read, so anything else that reached one would be good events.
    """
    created = []
    with pubsub_v1.PublisherClient() as publisher, contextlib.suppress(AlreadyExists):
        created.append(publisher.create_topic(name=topic).name)
    request = {
        "name": subscription,
        "topic": topic,
        "ack_deadline_seconds": 60,
        "message_retention_duration": _RETENTION,
        # A policy with no time to live: by default an idle subscription is deleted in 31 days.
        "expiration_policy": {},
        "retry_policy": {"minimum_backoff": {"seconds": 10}, "maximum_backoff": {"seconds": 600}},
    }
    with pubsub_v1.SubscriberClient() as subscriber, contextlib.suppress(AlreadyExists):
        created.append(subscriber.create_subscription(request=request).name)
    return created
