import os
import shutil
from functools import partial
from pathlib import Path

import pytest
from chromium import chromium

from browsing import watched_page
from firefox import running_firefox
from orthofit_app.site.build import build
from orthofit_app.site.downloads import npm_package
from orthofit_app.site.server import serving


def pytest_collection_modifyitems(items):
    """The long files go first, so that parallel processes end together, on short ones."""
    tests = Path(__file__).parents[1]
    items.sort(key=lambda item: item.path.parent not in (tests, tests / "browser", tests / "site"))


@pytest.fixture(scope="session")
def site_folder(tmp_path_factory):
    """A fresh build, or a copy of the one that ORTHOFIT_SITE names."""
    folder = tmp_path_factory.mktemp("host") / "course" / "orthofit"
    if built := os.environ.get("ORTHOFIT_SITE"):
        return Path(shutil.copytree(built, folder))
    return build(folder)


@pytest.fixture(scope="session")
def site_url(site_folder):
    """The site under a sub-path, as on GitHub Pages."""
    with serving(site_folder.parents[1]) as url:
        yield f"{url}course/orthofit/"


@pytest.fixture(scope="session")
def one_file_url(site_folder, tmp_path_factory):
    """The one-file edition, alone in its folder."""
    return Path(shutil.copy(site_folder / "orthofit.html", tmp_path_factory.mktemp("desktop"))).as_uri()


# Playwright runs an event loop for as long as it is open, which tests elsewhere must not inherit.
@pytest.fixture(scope="module")
def new_page():
    """`with new_page(**context_options) as page`, for sharing a page or setting its options."""
    with chromium() as browser:
        yield partial(watched_page, browser)


@pytest.fixture
def page(new_page):
    with new_page() as page:
        yield page


@pytest.fixture
def firefox(tmp_path):
    with running_firefox(tmp_path / "firefox") as firefox:
        yield firefox
        assert not firefox.problems


@pytest.fixture(scope="session")
def axe():
    """`axe(page)` lists the serious and critical violations of accessibility rules."""
    source = (npm_package("axe-core") / "axe.min.js").read_text(encoding="utf-8")

    def violations(page):
        if not page.evaluate("Boolean(window.axe)"):
            page.evaluate(f"() => {{ {source} }}")
        return [
            f"{found['id']}: {node['html'][:200]}\n{node['failureSummary']}"
            for found in page.evaluate("axe.run({preload: false, resultTypes: ['violations']})")["violations"]
            if found["impact"] in ("serious", "critical")
            for node in found["nodes"]
        ]

    return violations
