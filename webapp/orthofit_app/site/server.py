"""A static file server, on loopback only."""

import contextlib
import threading
from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

DEFAULT_PORT = 8471
"""Fixed, because a browser keeps the offline copy and the saved settings by port."""


class _Handler(SimpleHTTPRequestHandler):
    # The Windows registry may call scripts plain text, which browsers refuse to run.
    extensions_map = {".js": "text/javascript", ".txt": "text/plain; charset=utf-8"}  # noqa: RUF012

    def end_headers(self) -> None:
        named_by_content = getattr(self, "path", "").endswith(".bin")
        self.send_header("Cache-Control", "max-age=600" if named_by_content else "no-cache")
        super().end_headers()

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # A tab was closed or reloaded.
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass


class SiteServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, folder: Path, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), partial(_Handler, directory=str(folder)))
        self.url = f"http://127.0.0.1:{self.server_port}/"


@contextlib.contextmanager
def serving(folder: Path) -> Iterator[str]:
    """Serve the folder from a background thread on a free port, and give its address."""
    with SiteServer(folder) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.url
        finally:
            server.shutdown()
