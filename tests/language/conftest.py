import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

import pytest
from upstream_server import serving

from zerog_bench.graphs.toy import TOPICS


@dataclass
class FaultyService:
    url: str = ""
    faults: dict = field(default_factory=dict)
    """By a request's number, from 0: its status and body, or None to leave it unanswered."""
    requests: list = field(default_factory=list)
    keys: set = field(default_factory=set)
    headers: set = field(default_factory=set)
    seconds: float = 0
    """How long each reply takes."""
    model: str | None = None
    """The name that its own answers carry."""
    on_request: Callable = lambda number: None
    """Called before a request is answered."""
    stalled: threading.Event = field(default_factory=threading.Event)
    closing: threading.Event = field(default_factory=threading.Event)

    @staticmethod
    def completion(content, ending="stop", model=None):
        usage = {"prompt_tokens": 10, "completion_tokens": 2}
        return json.dumps(
            {
                "choices": [{"message": {"content": content}, "finish_reason": ending}],
                "usage": usage,
                "model": model,
            }
        )

    def answer(self, request):
        """Without a fault, it names the toy topic of the node's first word."""
        word = json.loads(request["messages"][-1]["content"].splitlines()[-1])["text"].split()[0]
        topic = next((t for t in TOPICS if word in TOPICS[t].split()), "")
        return 200, self.completion(topic, model=self.model)


@pytest.fixture
def service(workdir, monkeypatch):
    """A mock, for the faults that a real server does not show on demand."""
    served, lock = FaultyService(), threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            with lock:
                number = len(served.requests)
                response = served.faults.get(number, served.answer(request))
                served.requests.append(request)
                served.keys.add(self.headers["Authorization"])
                served.headers.update(self.headers.values())
            served.on_request(number)
            time.sleep(served.seconds)
            if response is None:
                served.stalled.set()
                served.closing.wait()
                return
            self.send_response(response[0])
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(response[1].encode())

        def log_message(self, *args):
            pass

    monkeypatch.setenv("ZEROG_BENCH_CACHE", str(workdir / "cache"))
    with serving(Handler, monkeypatch) as address:
        served.url = f"{address}/v1"
        yield served
        served.closing.set()
