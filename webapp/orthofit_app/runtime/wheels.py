"""Wheels that the site carries but installs only when they are first imported."""

import asyncio
import importlib.util
import tempfile
from pathlib import Path

import js
from pyodide.ffi import JsException

from orthofit.errors import DataError
from orthofit_app.runtime import channel

_installed: set[str] = set()
_one_at_a_time = asyncio.Lock()


async def install(module: str | None) -> bool:
    """Install the site's wheels for a module. False if there are none, or if they are already there."""
    start = f"wheels/{str(module).partition('.')[0]}"
    names = [name for name in channel.startup()["assets"] if name.startswith((f"{start}-", f"{start}_"))]
    if _installed.issuperset(names):
        return False
    async with _one_at_a_time:
        for name in names:
            if name not in _installed:
                await _install(name)
                _installed.add(name)
    return True


async def settled() -> None:
    """Wait for any installation. A wheel's files appear before its compiled parts can be imported."""
    async with _one_at_a_time:
        pass


async def _install(asset: str) -> None:
    if not importlib.util.find_spec("micropip"):
        await js.unpack(await channel.ask_page("asset", "micropip.pack"))
        importlib.invalidate_caches()
    import micropip

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, Path(asset).name)
        try:
            path.write_bytes(await channel.ask_page_for_bytes("asset", asset) or b"")
        except JsException:
            raise DataError(
                "The reader for this kind of file could not be downloaded. Go online, and open it again."
            ) from None
        await micropip.install(f"emfs:{path}", deps=False)
