"""Reads a Pub/Sub subscription, and acknowledges each message only once it is stored.

It pulls, several requests at a time, rather than streams. One answer's messages then share an
insert and an acknowledgement however small they are, and nothing arrives that was not asked for.
"""

import contextlib
import os
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, InvalidStateError, wait

import grpc
import structlog
from google.api_core import exceptions
from google.pubsub_v1 import PubsubMessage, ReceivedMessage, SubscriberClient
from google.pubsub_v1.services.subscriber.transports import SubscriberGrpcTransport

from meterline.vocabulary import MAX_ID_LENGTH, SCHEMA
from meterline_ingester.backlog import BusyError
from meterline_ingester.batches import UnreadableBatchError, decompress
from meterline_ingester.meters import lag
from meterline_ingester.pipeline import Pipeline, Receipt
from meterline_ingester.rejections import Rejection, digest
from meterline_store.clock import SECOND, now_ms
from meterline_store.connection import StoreError

log = structlog.get_logger()

LEASE_SECONDS = 10
"""How soon the messages of an ingester that died go to another."""

_RENEW_SECONDS = 3
_PULLERS, _MESSAGES_A_PULL = 4, 250
_LOST_FOR_GOOD = (
    exceptions.NotFound,
    exceptions.PermissionDenied,
    exceptions.Unauthenticated,
    exceptions.InvalidArgument,
)


class Subscriber:
    """While the store is down it keeps the messages that it holds, and takes no more.

    Giving them back would use up their delivery attempts, and could send good events to a dead
    letter topic.
    """

    def __init__(self, pipeline: Pipeline, subscription: str) -> None:
        self._pipeline, self._subscription = pipeline, subscription
        self._client = _connect()
        self._stopping = threading.Event()
        self._opening = threading.Lock()
        self._working = [threading.Lock() for _ in range(_PULLERS)]
        self.lost: Future[Exception] = Future()
        """Ends, with the cause, if the subscription cannot be read."""
        for working in self._working:
            threading.Thread(
                target=self._pull, args=(working,), name="meterline-subscriber", daemon=True
            ).start()

    def close(self) -> None:
        """Finishes and acknowledges what is being written, and gives back the rest."""
        self._stopping.set()
        with contextlib.ExitStack() as idle:
            for working in self._working:
                idle.enter_context(working)
            self._client.transport.close()  # type: ignore[no-untyped-call]

    def _pull(self, working: threading.Lock) -> None:
        request = {"subscription": self._subscription, "max_messages": _MESSAGES_A_PULL}
        while not self._stopping.is_set():
            try:
                received = list(self._client.pull(request, retry=None).received_messages)
                with working:
                    self._work_through(received)
            except _LOST_FOR_GOOD as error:
                with contextlib.suppress(InvalidStateError):
                    self.lost.set_result(error)
                return
            except exceptions.DeadlineExceeded:
                pass
            except Exception as error:
                if not self._stopping.wait(1):
                    log.warning("a pull will be tried again", exc_info=error)

    def _work_through(self, received: Sequence[ReceivedMessage]) -> None:
        held, pause = [each for each in received if not _is_newer(each.message)], 0.0
        if newer := len(received) - len(held):
            # Given back, they would come again at once. Their lease runs out instead.
            log.warning("left messages for a newer ingester", messages=newer)
        while held and not self._stopping.wait(pause):
            left = self._attempt(held)
            pause = 0 if len(left) < len(held) else min(2 * pause + 0.1, _RENEW_SECONDS)
            held = left
            self._lease(held, LEASE_SECONDS)
        self._lease(held, 0)

    def _attempt(self, held: list[ReceivedMessage]) -> list[ReceivedMessage]:
        """Stores and acknowledges what it can, and returns the rest."""
        writes = []
        with contextlib.suppress(BusyError, StoreError):
            for each in held:
                writes.append(self._submit(each.message))
        while wait(writes, _RENEW_SECONDS).not_done:
            self._lease(held, LEASE_SECONDS)
        errors = [write.exception() for write in writes]
        stored = [each for each, error in zip(held, errors, strict=False) if error is None]
        self._acknowledge(stored)
        for error in set(filter(None, errors)):
            if not isinstance(error, StoreError):
                raise error
            log.warning("holding messages until the store is back", cause=str(error))
        done = {each.ack_id for each in stored}
        return [each for each in held if each.ack_id not in done]

    def _submit(self, message: PubsubMessage) -> Future[Receipt]:
        project = message.attributes.get("project", "")[:MAX_ID_LENGTH] or None
        try:
            # One at a time, so that the backlog's limit also bounds what is held decompressed.
            with self._opening:
                batch = decompress(message.data, message.attributes.get("encoding"))
                return self._pipeline.submit(batch, project, trusted=True)
        except UnreadableBatchError as error:
            rejection = Rejection(0, "message", str(error), digest(message.data))
            self._pipeline.record_unreadable(project, rejection)
            return self._pipeline.submit(b"", project, trusted=True)

    def _acknowledge(self, messages: Sequence[ReceivedMessage]) -> None:
        """One that goes astray only brings a message again."""
        if messages:
            published = PubsubMessage.pb(messages[0].message).publish_time.ToMilliseconds()
            lag.record((now_ms() - published) / SECOND, {"by": "pubsub"})
            with contextlib.suppress(exceptions.GoogleAPIError):
                self._client.acknowledge(self._about(messages), retry=None, timeout=_RENEW_SECONDS)

    def _lease(self, messages: Sequence[ReceivedMessage], seconds: int) -> None:
        """No seconds gives them back."""
        if messages:
            request = self._about(messages) | {"ack_deadline_seconds": seconds}
            with contextlib.suppress(exceptions.GoogleAPIError):
                self._client.modify_ack_deadline(request, retry=None, timeout=_RENEW_SECONDS)

    def _about(self, messages: Iterable[ReceivedMessage]) -> dict[str, object]:
        return {"subscription": self._subscription, "ack_ids": [each.ack_id for each in messages]}


def _is_newer(message: PubsubMessage) -> bool:
    schema = message.attributes.get("schema", "1")
    return schema.isdecimal() and int(schema) > SCHEMA


def _connect() -> SubscriberClient:
    """The client's own channel to the emulator takes only 4 MiB, less than one message may be."""
    if emulator := os.environ.get("PUBSUB_EMULATOR_HOST"):
        channel = grpc.insecure_channel(emulator, [("grpc.max_receive_message_length", -1)])
        return SubscriberClient(transport=SubscriberGrpcTransport(channel=channel))
    return SubscriberClient()
