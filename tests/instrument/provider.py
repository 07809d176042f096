"""Replies for the stand-in's script, and requests that it answers."""

import json

import anthropic
import openai

from examples.provider_stand_in import Handler

QUESTION = [{"role": "user", "content": "SECRET"}]
CHAT = {"model": "gpt-6.1-sol", "messages": QUESTION}
RESPONSE = {"model": "gpt-6.1-sol", "input": "SECRET"}
MESSAGE = {"model": "claude-sonnet-5-6", "messages": QUESTION, "max_tokens": 100}

USAGE = {
    "openai.chat": {"input_tokens": 100, "output_tokens": 10},
    "openai.responses": {
        "input_tokens": 200,
        "cache_read_tokens": 1000,
        "output_tokens": 30,
        "reasoning_tokens": 20,
    },
    "anthropic.messages": {"input_tokens": 25, "cache_read_tokens": 2000, "output_tokens": 15},
}


def api(connect, operation, **options):
    """The SDK's resource for an operation, and the arguments of a request to it."""
    if operation == "anthropic.messages":
        return connect(anthropic, **options).messages, MESSAGE
    client = connect(openai, **options)
    if operation == "openai.chat":
        return client.chat.completions, CHAT
    return client.responses, RESPONSE


class ScriptedHandler(Handler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = json.loads(body) if body.startswith(b"{") else {}
        self.server.requests.append(request)
        reply = self.server.script.pop(0) if self.server.script else edited(lambda usual: usual)
        reply(self, request)

    do_GET = do_POST


def edited(edit, **headers):
    return lambda handler, request: handler.answer(edit(handler.usual_answer(request)), **headers)


def body(content, status=200):
    return lambda handler, request: handler.answer(content, status, retry_after_ms="1")


def error(status, kind, **details):
    return body({"type": "error", "error": {"type": kind, "message": "SECRET", **details}}, status)


def cut_after(events):
    """The connection ends before the promised length."""
    return edited(lambda usual: usual[:events], content_length="100000")


def stall_after(events):
    """Sends nothing more until the client hangs up."""

    def reply(handler, request):
        if events:
            cut_after(events)(handler, request)
        handler.rfile.read(1)

    return reply


def hang_up(handler, request):
    pass
