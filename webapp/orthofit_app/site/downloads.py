"""The packages pinned in lock.toml, fetched through pip and npm so that their mirrors apply."""

import hashlib
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path
from typing import TypeAlias

from orthofit_app.site.cache import cached, digest
from orthofit_app.site.tools import BuildError, announce, node_program, run

Files: TypeAlias = dict[str, bytes]
"""Contents by relative path."""

LOCK = tomllib.loads(Path(__file__).with_name("lock.toml").read_text(encoding="utf-8"))
PYTHON_VERSION = "3.14"
# MarkupSafe and PyYAML have no WebAssembly wheel, but the Python files of their Linux wheels suffice.
PLATFORMS = ["pyemscripten_2026_0_wasm32", "manylinux2014_x86_64"]


def npm_package(name: str) -> Path:
    """The folder of an unpacked npm package."""
    return cached("npm", digest(repr(LOCK["npm"])), _download_npm_packages) / name / "package"


def _download_npm_packages(folder: Path) -> None:
    """All in one call, since npm takes longer to start than to fetch a small package."""
    announce(f"Downloading {len(LOCK['npm'])} npm packages")
    wanted = [f"{name}@{pin['version']}" for name, pin in LOCK["npm"].items()]
    run("download the packages with npm", node_program("npm"), "pack", "--ignore-scripts", *wanted, cwd=folder)
    tarballs = {hashlib.sha256(path.read_bytes()).hexdigest(): path for path in folder.glob("*.tgz")}
    for name, pin in LOCK["npm"].items():
        if not (tarball := tarballs.get(pin["sha256"])):
            raise BuildError(f"The download of {name} does not have the hash in lock.toml, so it was not used.")
        with tarfile.open(tarball) as archive:
            for member in archive:
                if content := archive.extractfile(member):
                    write_files(folder / name, {member.name: content.read()})
        tarball.unlink()


def wheel(name: str) -> Path:
    return next(cached("wheels", digest(repr(LOCK["wheels"])), _download_wheels).glob(f"{name}-*.whl"))


def _download_wheels(folder: Path) -> None:
    announce(f"Downloading {len(LOCK['wheels'])} wheels")
    pins = [f"{name}=={pin['version']} --hash=sha256:{pin['sha256']}" for name, pin in LOCK["wheels"].items()]
    requirements = folder / "requirements.txt"
    requirements.write_text("\n".join(pins))
    target = [f"--python-version={PYTHON_VERSION}", *(f"--platform={platform}" for platform in PLATFORMS)]
    options = ["--no-deps", "--only-binary=:all:", "--require-hashes", "--disable-pip-version-check"]
    pip = [sys.executable, "-m", "pip", "download"]
    run("download the wheels with pip", *pip, *target, *options, "-r", requirements, "-d", folder)


def read_zip(path: Path) -> Files:
    with zipfile.ZipFile(path) as archive:
        return {member.filename: archive.read(member) for member in archive.infolist() if not member.is_dir()}


def write_files(folder: Path, files: Files) -> None:
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
