"""The HTML pages, filled in from public/. One template gives the site and the one-file edition."""

import base64
import hashlib
import json
import re
from pathlib import Path

from orthofit_app.site.downloads import Files, npm_package

PACKAGE = Path(__file__).parents[1]
# A wheel carries public/ and docs/ inside the package; a checkout has them at the top.
_TOP = PACKAGE if (PACKAGE / "public").is_dir() else PACKAGE.parents[1]
PUBLIC, DOCS = _TOP / "public", _TOP / "docs"

SCRIPTS = ["support", "assets", "storage", "services", "manual", "interaction", "workers", "view", "main"]
"""The files of public/js that are joined, in this order, into the page's one script."""


def public_text(name: str) -> str:
    return (PUBLIC / name).read_text(encoding="utf-8")


def fill(template: str, **values: str) -> str:
    return re.sub(r"\{\{(\w+)\}\}", lambda found: values[found[1]], public_text(template))


def app_page(listing: dict[str, dict[str, object]], embedded: Files | None = None) -> str:
    """The app. `listing` gives each asset's address and size; the one-file edition embeds them."""
    script = "\n".join(public_text(f"js/{name}.js") for name in SCRIPTS)
    return fill(
        "index.html",
        policy=_content_policy(script, one_file=embedded is not None),
        edition="site" if embedded is None else "file",
        icon=f"data:image/svg+xml;base64,{_base64((PUBLIC / 'icons/icon.svg').read_bytes())}",
        manifest='<link rel="manifest" href="manifest.webmanifest">' if embedded is None else "",
        shell_css=shell_css(),
        privacy=public_text("privacy-text.html"),
        listing=json.dumps(listing),
        embedded="\n".join(
            f'<script type="text/plain" id="asset:{name}">{_base64(content)}</script>'
            for name, content in (embedded or {}).items()
        ),
        script=script,
    )


def privacy_page() -> str:
    return fill("privacy.html", shell_css=shell_css(), privacy=public_text("privacy-text.html"))


def shell_css() -> str:
    font = npm_package("@fontsource-variable/inter") / "files/inter-latin-wght-normal.woff2"
    return fill("shell.css", font=_base64(font.read_bytes()))


def _content_policy(script: str, one_file: bool) -> str:
    # Pyodide evaluates JavaScript when it links a compiled module, and Bokeh writes style elements.
    script_hash = _base64(hashlib.sha256(script.encode()).digest())
    directives = {
        "default-src": "'none'",
        "connect-src": "'none'" if one_file else "'self'",
        "script-src": f"'sha256-{script_hash}' blob: 'unsafe-eval'",
        "worker-src": "blob: data:" if one_file else "'self' blob:",
        "style-src": "'unsafe-inline'",
        "img-src": "data: blob:" if one_file else "'self' data: blob:",
        "font-src": "data:",
        "manifest-src": "'self'",
        "form-action": "'none'",
        "base-uri": "'none'",
    }
    return "; ".join(f"{name} {sources}" for name, sources in directives.items())


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
