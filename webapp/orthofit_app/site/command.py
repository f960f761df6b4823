"""The two ways in: `build_site.py` and `orthofit app`."""

import argparse
import contextlib
import sys
import webbrowser
from pathlib import Path

from orthofit_app.site.build import build
from orthofit_app.site.cache import cache_folder
from orthofit_app.site.server import DEFAULT_PORT, SiteServer
from orthofit_app.site.tools import BuildError


def launch(port: int | None = None, open_browser: bool = True, folder: Path | None = None) -> None:
    """Bring the site up to date, serve it on loopback until interrupted, and open it."""
    folder = build(folder or cache_folder() / "site")
    with _listen(folder, port) as server, contextlib.suppress(KeyboardInterrupt):
        print(f"Orthofit is at {server.url} (Ctrl+C stops it)", flush=True)
        if open_browser:
            webbrowser.open(server.url)
        server.serve_forever()


def _listen(folder: Path, port: int | None) -> SiteServer:
    try:
        return SiteServer(folder, DEFAULT_PORT if port is None else port)
    except (OSError, OverflowError) as error:
        if port is None:
            return SiteServer(folder)
        raise BuildError(f"Cannot listen on port {port} ({error}). Choose another with --port.") from error


def main(default_folder: Path) -> int:
    parser = argparse.ArgumentParser(description="Build Orthofit's self-contained site.")
    parser.add_argument("--out", type=Path, default=default_folder, metavar="DIR", help="default: site/")
    parser.add_argument("--serve", action="store_true", help="then serve it on loopback and open it")
    parser.add_argument("--port", type=int, help=f"default: {DEFAULT_PORT}, or any free port if that is taken")
    parser.add_argument("--no-browser", action="store_true", help="serve without opening a browser")
    options = parser.parse_args()
    try:
        if options.serve:
            launch(options.port, not options.no_browser, options.out)
        else:
            print(f"Built {build(options.out)}")
    except BuildError as error:
        print(error, file=sys.stderr)
        return 2
    return 0
