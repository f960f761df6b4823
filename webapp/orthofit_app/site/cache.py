"""A per-user cache that any number of builds can share at once."""

import hashlib
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

KEEP_UNUSED_SECONDS = 24 * 3600


def cache_folder() -> Path:
    if chosen := os.environ.get("ORTHOFIT_CACHE"):
        return Path(chosen).resolve()
    usual = {"win32": "AppData/Local", "darwin": "Library/Caches"}.get(sys.platform, ".cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / usual) / "orthofit"


def digest(*parts: str | bytes) -> str:
    combined = hashlib.sha256()
    for part in parts:
        combined.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return combined.hexdigest()[:16]


def cached(kind: str, key: str, fill: Callable[[Path], None]) -> Path:
    """The folder for this key, filled first if need be. An entry appears whole or not at all."""
    entry = cache_folder() / "entries" / f"{kind}-{key}"
    if entry.is_dir():
        entry.touch()
        return entry
    entry.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=entry.parent, prefix="unfinished-") as scratch:
        draft = Path(scratch, "entry")
        draft.mkdir()
        fill(draft)
        try:
            draft.rename(entry)
        except OSError:
            if not entry.is_dir():  # Otherwise another build got there first.
                raise
    _drop_unused(entry.parent, kind)
    return entry


def _drop_unused(entries: Path, kind: str) -> None:
    for entry in entries.glob(f"{kind}-{'[0-9a-f]' * 16}"):
        try:
            if time.time() - entry.stat().st_mtime > KEEP_UNUSED_SECONDS:
                # Renamed first, so that no build finds half an entry.
                shutil.rmtree(entry.rename(entry.with_name(f"unfinished-{entry.name}")))
        except OSError:
            continue
