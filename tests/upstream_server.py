"""The publishers' hosts, played by a server on loopback. No test downloads a dataset elsewhere."""

import hashlib
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from upstream_files import PRODUCTS, class_sizes, stand_ins

import zerog_datasets
from zerog_bench import Expected
from zerog_bench.plugins.registry import registry
from zerog_datasets import products


@dataclass
class Server:
    files: dict = field(default_factory=dict)
    """The bytes served under each path. A test may change them."""
    url: str = ""
    requests: list = field(default_factory=list)
    starts: list = field(default_factory=list)
    """The first byte that each request asked for."""
    break_offs: dict = field(default_factory=dict)
    """How many more times the transfer of a file stops half way."""


def _handler(server):
    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.answer(start=0)

        def do_GET(self):
            name = self.path.removeprefix("/")
            start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
            server.requests.append(name)
            server.starts.append(start)
            body = self.answer(start)
            if server.break_offs.get(name):
                server.break_offs[name] -= 1
                body = body[: len(body) // 2]
            self.wfile.write(body)

        def answer(self, start):
            body = server.files.get(self.path.removeprefix("/"))
            if body is None:
                self.send_error(404)
                return b""
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(body) - start))
            if start:
                self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
            # The Hub's client needs these two.
            self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
            self.send_header("X-Repo-Commit", "0" * 40)
            self.end_headers()
            return body[start:]

        def log_message(self, *args):
            pass

    return Handler


def without_proxy(monkeypatch):
    for variable in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(variable, "127.0.0.1", prepend=",")


@contextmanager
def serving(handler, monkeypatch):
    """Yields the address of a server on loopback."""
    without_proxy(monkeypatch)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
        thread.join()


@pytest.fixture
def mirror(monkeypatch):
    """An empty mirror that every download goes to. Retries do not wait."""
    served = Server()
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    with serving(_handler(served), monkeypatch) as served.url:
        monkeypatch.setenv("ZEROG_BENCH_MIRROR", served.url)
        yield served


@pytest.fixture
def real_upstream(mirror, shared):
    """A mirror of the publishers' own files."""
    mirror.files = {path.name: path.read_bytes() for path in shared.glob("upstream/*/*")}
    return mirror


@pytest.fixture
def upstream(mirror, monkeypatch):
    """A mirror of small stand-ins for the paper's graphs, which this process then expects."""
    mirror.files = dict(stand_ins())
    cuts = {
        cut.name: replace(cut, sizes={name: PRODUCTS[cut.name][name][1] for name in cut.sizes})
        for cut in (products.HOME, products.TECH)
    }

    def pinned(file):
        checksum = hashlib.sha256(mirror.files[file.name]).hexdigest()
        return replace(file, sha256=file.sha256 and checksum)

    def small(spec):
        if not all(file.name in mirror.files for file in spec.files):
            return spec
        spec = cuts[spec.name].declare() if spec.name in cuts else spec
        sizes = class_sizes(spec.name)
        known = sizes if spec.expected.class_sizes else ()
        expected = Expected(nodes=sum(sizes), classes=len(sizes), class_sizes=known)
        return replace(spec, files=list(map(pinned, spec.files)), expected=expected, replies=())

    monkeypatch.setattr(zerog_datasets, "DOWNLOADED", list(map(small, zerog_datasets.DOWNLOADED)))
    registry.cache_clear()
    return mirror
