"""A stand-in for an OpenAI-compatible server, on loopback, for the benchmarks and the tests."""

import json
import math
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

INPUT_TOKENS = 30
OUTPUT_TOKENS = 2


class Request(NamedTuple):
    body: dict[str, Any]
    authorization: str

    @property
    def question(self) -> str:
        return self.body["messages"][-1]["content"]


@dataclass
class Response:
    body: object
    """Text is sent as it is, and anything else as JSON."""
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


def completion(
    text: str | None, likeliest: Mapping[str, float] | None = None, ending: str = "stop", **message: str
) -> Response:
    """`likeliest` are the probabilities of tokens in the first place. `text` is then that place's token."""
    choice: dict[str, Any] = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": ending}
    if likeliest:
        listed = [{"token": token, "logprob": math.log(share)} for token, share in likeliest.items()]
        choice["logprobs"] = {"content": [{"token": text, "top_logprobs": listed}]}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    return Response({"model": "stand-in-1", "choices": [choice], "usage": usage})


class ChatServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, respond: Callable[[Request], Response | None]) -> None:
        """Where `respond` gives None, the connection is dropped."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.requests: list[Request] = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ChatServer

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(body, self.headers["Authorization"])
        self.server.requests.append(request)
        response = self.server.respond(request)
        if response is None:
            self.close_connection = True
            return
        content = (response.body if isinstance(response.body, str) else json.dumps(response.body)).encode()
        headers = {"Content-Type": "application/json", "Content-Length": str(len(content)), **response.headers}
        with suppress(ConnectionError):  # the client may have given up
            self.send_response(response.status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_: object, **__: object) -> None:
        pass


@contextmanager
def serving(respond: Callable[[Request], Response | None]) -> Iterator[ChatServer]:
    with ChatServer(respond) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
