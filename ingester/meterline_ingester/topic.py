"""Creates and checks the topic and its subscription, whose settings must lose no event."""

import contextlib

from google.api_core.exceptions import AlreadyExists
from google.cloud import pubsub_v1

from meterline_ingester.subscriber import LEASE_SECONDS

_RETENTION = {"seconds": 7 * 24 * 3600}
_ONCE = {"retry": None, "timeout": 10}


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
        "ack_deadline_seconds": LEASE_SECONDS,
        "message_retention_duration": _RETENTION,
        # A policy with no time to live: by default an idle subscription is deleted in 31 days.
        "expiration_policy": {},
        "retry_policy": {"minimum_backoff": {"seconds": 1}, "maximum_backoff": {"seconds": 60}},
    }
    with pubsub_v1.SubscriberClient() as subscriber, contextlib.suppress(AlreadyExists):
        created.append(subscriber.create_subscription(request=request).name)
    return created


def topic_faults(topic: str) -> list[str]:
    with pubsub_v1.PublisherClient() as publisher:
        publisher.get_topic(topic=topic, **_ONCE)
        if any(publisher.list_topic_subscriptions(topic=topic, **_ONCE)):
            return []
    return ["it has no subscription, so what is published is lost; run `meterline pubsub create`"]


def subscription_faults(name: str, topic: str | None) -> list[str]:
    with pubsub_v1.SubscriberClient() as subscriber:
        found = subscriber.get_subscription(subscription=name, **_ONCE)
    faults = {
        f"it reads {found.topic}, not {topic}": topic and found.topic != topic,
        "it is deleted when idle; set it never to expire": found.expiration_policy.ttl,
        "it keeps messages for under a day": found.message_retention_duration.days < 1,
        "it has a filter, which drops events": found.filter,
        "it pushes; the ingester pulls": found.push_config.push_endpoint,
        "it has a dead letter topic, which takes good events": found.dead_letter_policy,
    }
    return [fault for fault, applies in faults.items() if applies]


def publish(topic: str, batch: bytes) -> None:
    with pubsub_v1.PublisherClient() as publisher:
        publisher.publish(topic, batch, **_ONCE).result()
