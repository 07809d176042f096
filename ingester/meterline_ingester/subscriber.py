"""Reads a Pub/Sub subscription, and acknowledges each message only once it is stored."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import structlog
from google.cloud import pubsub_v1
from google.cloud.pubsub_v1.subscriber.message import Message
from google.cloud.pubsub_v1.subscriber.scheduler import ThreadScheduler
from google.pubsub_v1.services.subscriber.transports import SubscriberGrpcTransport

from meterline.vocabulary import MAX_ID_LENGTH, SCHEMA
from meterline_ingester.backlog import BusyError
from meterline_ingester.batches import UnreadableBatchError, decompress
from meterline_ingester.meters import lag
from meterline_ingester.pipeline import Pipeline
from meterline_ingester.rejections import Rejection, digest
from meterline_store.connection import StoreError

log = structlog.get_logger()

_HELD_MESSAGES = 64
_HELD_BYTES = 32 * 2**20
_HOLD_SECONDS = 7 * 24 * 3600
_LEASE_SECONDS = 10
"""How soon the messages of an ingester that died go to another."""
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 5


def _connect() -> pubsub_v1.SubscriberClient:
    """The emulator sends a whole backlog at once, and the stock channel to it takes only 4 MiB."""
    if emulator := os.environ.get("PUBSUB_EMULATOR_HOST"):
        channel = grpc.insecure_channel(emulator, [("grpc.max_receive_message_length", -1)])
        return pubsub_v1.SubscriberClient(transport=SubscriberGrpcTransport(channel=channel))
    return pubsub_v1.SubscriberClient()


class Subscriber:
    """While the store is down it keeps the messages that it holds, and takes no more.

    Giving them back would use up their delivery attempts and send good events to a dead letter
    topic.
    """

    def __init__(self, pipeline: Pipeline, subscription: str) -> None:
        self._pipeline = pipeline
        self._stopping = threading.Event()
        self._opening = threading.Lock()
        self._holding = False
        self._client = _connect()
        self.stream = self._client.subscribe(
            subscription,
            self._receive,
            flow_control=pubsub_v1.types.FlowControl(
                max_messages=_HELD_MESSAGES,
                max_bytes=_HELD_BYTES,
                max_lease_duration=_HOLD_SECONDS,
                max_duration_per_lease_extension=_LEASE_SECONDS,
            ),
            scheduler=ThreadScheduler(ThreadPoolExecutor(_HELD_MESSAGES, "meterline-subscriber")),
            await_callbacks_on_shutdown=True,
        )
        """A future that fails if the subscription is lost for good."""

    def close(self) -> None:
        """Finishes and acknowledges what is being written, and gives back the rest."""
        self._stopping.set()
        if not self.stream.done():
            self.stream.cancel()
            self.stream.result()
        self._client.close()

    def _receive(self, message: Message) -> None:
        schema = message.attributes.get("schema", "1")
        if schema.isdecimal() and int(schema) > SCHEMA:
            log.warning("left a message for a newer ingester", message_id=message.message_id)
            message.nack()
            return
        pause = _FIRST_PAUSE_SECONDS
        while True:
            try:
                self._store(message)
            except (StoreError, BusyError) as error:
                if isinstance(error, StoreError) and not self._holding:
                    self._holding = True
                    log.warning("holding messages until the store is back", cause=str(error))
                if self._stopping.wait(pause):
                    message.nack()
                    return
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            else:
                message.ack()
                lag.record(time.time() - message.publish_time.timestamp(), {"by": "pubsub"})
                if self._holding:
                    self._holding = False
                    log.info("the store is back")
                return

    def _store(self, message: Message) -> None:
        project = message.attributes.get("project", "")[:MAX_ID_LENGTH] or None
        try:
            # One at a time, so that the backlog's limit also bounds what is held decompressed.
            with self._opening:
                batch = decompress(message.data, message.attributes.get("encoding"))
                stored = self._pipeline.submit(batch, project, trusted=True)
        except UnreadableBatchError as error:
            rejection = Rejection(0, "message", str(error), digest(message.data))
            self._pipeline.record_unreadable(project, rejection)
        else:
            stored.result()
