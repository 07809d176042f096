"""A stand-in for OpenAI's and Anthropic's APIs on loopback, so that the examples need no key.

It gives every request the same answer, whole or streamed, in the provider's own format.
"""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TEXT = "Three bolts cost $6."


def response(request, identity):
    """OpenAI's Responses API."""
    part = {"type": "output_text", "text": TEXT, "annotations": []}
    item = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    opened = {"id": f"resp_{identity}", "object": "response", "model": request["model"]}
    opened |= {"created_at": 0, "status": "in_progress", "output": [], "error": None}
    whole = opened | {
        "status": "completed",
        "output": [item | {"content": [part]}],
        "usage": {
            "input_tokens": 1200,
            "input_tokens_details": {"cached_tokens": 1000},
            "output_tokens": 50,
            "output_tokens_details": {"reasoning_tokens": 20},
            "total_tokens": 1250,
        },
    }
    if not request.get("stream"):
        return whole
    at = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    return [
        {"type": "response.created", "response": opened},
        {"type": "response.output_item.added", "output_index": 0, "item": item | {"content": []}},
        {"type": "response.content_part.added", "part": part | {"text": ""}, **at},
        {"type": "response.output_text.delta", "delta": TEXT, "logprobs": [], **at},
        {"type": "response.completed", "response": whole},
    ]


def chat_completion(request, identity):
    """OpenAI's Chat Completions API. A stream states its usage only on request."""
    head = {"id": f"chatcmpl-{identity}", "created": 0, "model": request["model"]}
    said = {"role": "assistant", "content": TEXT}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    if not request.get("stream"):
        choice = {"index": 0, "message": said, "finish_reason": "stop"}
        return head | {"object": "chat.completion", "choices": [choice], "usage": usage}
    head["object"] = "chat.completion.chunk"
    asked = request.get("stream_options", {}).get("include_usage")
    return [
        head | {"choices": [{"index": 0, "delta": said, "finish_reason": None}]},
        head | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
        *([head | {"choices": [], "usage": usage}] if asked else []),
        "[DONE]",
    ]


def message(request, identity):
    """Anthropic's Messages API."""
    head = {"id": f"msg_{identity}", "type": "message", "role": "assistant"}
    head["model"] = request["model"]
    usage = {"input_tokens": 25, "cache_read_input_tokens": 2000, "output_tokens": 15}
    stop = {"stop_reason": "end_turn", "stop_sequence": None}
    if not request.get("stream"):
        return head | stop | {"content": [{"type": "text", "text": TEXT}], "usage": usage}
    opened = head | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    return [
        {"type": "message_start", "message": opened},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": TEXT}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 15}},
        {"type": "message_stop"},
    ]


APIS = {"/v1/responses": response, "/v1/chat/completions": chat_completion, "/v1/messages": message}


def server_sent(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.answer(self.usual_answer(request))

    def usual_answer(self, request):
        return APIS[self.path.partition("?")[0]](request, uuid.uuid4().hex)

    def answer(self, body, status=200, **headers):
        """A list is sent as a stream of events."""
        streamed = isinstance(body, list)
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        for piece in map(server_sent, body) if streamed else [json.dumps(body).encode()]:
            self.wfile.write(piece)

    def log_message(self, *message):
        pass


def start(handler=Handler):
    """Serves from a background thread. Returns the server, which has its address as `url`."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    return server
