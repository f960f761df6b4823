"""Assembling the site and writing it to a folder."""

import gzip
import json
import os
from pathlib import Path, PurePosixPath

from orthofit_app.site.assets import assets, manual_asset
from orthofit_app.site.cache import digest
from orthofit_app.site.contents import FETCHED_WHEN_NEEDED
from orthofit_app.site.downloads import Files, write_files
from orthofit_app.site.shell import PUBLIC, app_page, fill, privacy_page
from orthofit_app.site.tools import BuildError

RECORD = "orthofit-build.json"
"""Lists the files that a build wrote, which are the only ones that a later build may remove."""


def build(folder: Path, *, overlay: Files | None = None, tuned: bool = True) -> Path:
    """Write the site into the folder, which must be new, empty or an earlier build.

    Tests and benchmarks can `overlay` Python files, by paths such as "orthofit_app/app.py". Without
    `tuned`, libraries ship as the whole source of their wheels: the baseline for start-up time.
    """
    folder = folder.resolve()
    try:
        earlier = _earlier_files(folder)
        _publish(folder, _site_files(overlay or {}, tuned), earlier)
    except OSError as error:
        raise BuildError(f"Could not build the site: {error}") from error
    return folder


def _site_files(overlay: Files, tuned: bool) -> Files:
    named = assets(overlay, tuned) | {"worker.js": gzip.compress((PUBLIC / "js/worker.js").read_bytes(), mtime=0)}
    named |= manual_asset()
    # Named by content, so that files of two builds never mix. Some hosts would unzip a ".gz" on the way.
    paths = {name: f"assets/{PurePosixPath(name).name}.{digest(data)}.bin" for name, data in named.items()}
    listing = {name: {"url": paths[name], "size": len(data)} for name, data in named.items()}
    copied = [PUBLIC / "manifest.webmanifest", *sorted((PUBLIC / "icons").iterdir())]
    offline = {
        **{paths[name]: data for name, data in named.items()},
        **{path.relative_to(PUBLIC).as_posix(): path.read_bytes() for path in copied},
        "licences.txt": gzip.decompress(named["licences.txt"]),
        "privacy.html": privacy_page().encode(),
        "index.html": app_page(listing).encode(),
    }
    later = [path for name, path in paths.items() if name.startswith(FETCHED_WHEN_NEEDED)]
    at_once = json.dumps([path for path in offline if path not in later])
    worker = fill("service-worker.js", build=digest(*offline.values()), files=at_once, later=json.dumps(later))
    return offline | {
        "service-worker.js": worker.encode(),
        "orthofit.html": app_page(listing, named).encode(),
    }


def _earlier_files(folder: Path) -> set[str]:
    if (folder / RECORD).is_file():
        return set(json.loads((folder / RECORD).read_bytes()))
    if folder.exists() and any(folder.iterdir()):
        raise BuildError(f"{folder} holds files but is not an earlier build. Choose a new or empty folder.")
    return set()


def _publish(folder: Path, files: Files, earlier: set[str]) -> None:
    """Replace files one at a time, assets before pages, so that a server can keep running."""

    def replace(name: str, content: bytes) -> None:
        draft = f"{name}.{os.getpid()}.unfinished"
        write_files(folder, {draft: content})
        (folder / draft).replace(folder / name)

    replace(RECORD, json.dumps(sorted(earlier | set(files))).encode())
    for name, content in files.items():
        replace(name, content)
    for name in earlier - set(files):
        if (folder / name).resolve().is_relative_to(folder):
            (folder / name).unlink(missing_ok=True)
    replace(RECORD, json.dumps(sorted(files)).encode())
