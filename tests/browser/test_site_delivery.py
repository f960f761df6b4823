"""Loading, working offline, replacing a build, the one-file edition and the content policy."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer, SimpleHTTPRequestHandler

import pytest
from startup import WHEN_LOADED

from browsing import downloaded, open_app, wait_for_state
from orthofit_app.site.server import serving
from probing import build_probe, check_every_worker_and_asset, run, workbook


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    return build_probe(tmp_path_factory.mktemp("probe"))


@pytest.fixture
def outsider():
    """Another origin, on loopback, that would welcome any request and notes each."""

    class Welcoming(BaseHTTPRequestHandler):
        def do_GET(self):
            server.visits.append(self.path)
            self.send_response(200)
            self.send_header("Access-Control-Allow-Origin", "*")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Welcoming) as server:
        server.visits, server.url = [], f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


@pytest.fixture
def redirects(monkeypatch):
    """The paths that the site's host sends elsewhere, and where to."""
    locations, send_head = {}, SimpleHTTPRequestHandler.send_head

    def redirect_or_send(handler):
        if handler.path not in locations:
            return send_head(handler)
        handler.send_response(308)
        handler.send_header("Location", locations[handler.path])
        return handler.end_headers()

    monkeypatch.setattr(SimpleHTTPRequestHandler, "send_head", redirect_or_send)
    return locations


def who_reaches(browser, url):
    snippet = f"""
        from orthofit_app.engine import reaches
        [reaches({url!r}, None), await call('here', 'reaches', {url!r}), await call('on_pool', 'reaches', {url!r})]
    """
    from_page = browser.evaluate(f"fetch({url!r}).then(() => true, () => false)")
    answers = zip(["page", "ui", "engine", "pool"], [from_page, *run(browser, snippet)], strict=True)
    return [name for name, reached in answers if reached]


def check_the_manual(page, axe, on_a_phone):
    page.get_by_role("link", name="Read the manual").click()
    if on_a_phone:
        page.set_viewport_size({"width": 360, "height": 740})
        page.get_by_role("button", name="Contents").click()
    page.get_by_label("Search the manual").fill("enterprise zones")
    page.locator("#manual-found a").filter(has_text="A policy change").first.click()
    assert page.locator("#manual h1", has_text="A policy change").inner_text() == "A policy change"
    assert page.eval_on_selector("#manual-reader", "reader => reader.scrollWidth == reader.clientWidth")
    assert not axe(page)
    page.get_by_role("button", name="Back to the app").click()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_shell_speaks_before_python_and_explains_a_failed_download(new_page, site_url, axe, scheme):
    with new_page(color_scheme=scheme) as page:
        held = []
        page.route("**/pyodide.asm.wasm.*", lambda route: held.append(route))
        page.goto(site_url)
        page.wait_for_function("document.querySelector('progress').value > 0.1")
        assert page.get_attribute("html", "data-state") == "loading"
        assert page.get_by_role("heading", name="causal effect").is_visible()
        assert not axe(page)
        check_the_manual(page, axe, on_a_phone=scheme == "dark")
        held[0].fulfill(status=503)
        wait_for_state(page, "error")
        assert "pyodide.asm.wasm could not be downloaded" in page.get_by_role("alert").inner_text()
        page.problems.clear()


def check_first_visit(page, url):
    page.goto(url)
    visit = page.evaluate(WHEN_LOADED)
    assert visit["state"] == "ready"
    assert 5 < visit["megabytes"] <= 14
    session = page.context.new_cdp_session(page)
    errors = session.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {error["errorId"] for error in errors} <= {"in-incognito"}
    name, content = downloaded(page, page.get_by_role("link", name="one file").click)
    assert name == "orthofit.html"
    assert b'data-edition="file"' in content[:200]


def check_the_policy_binds_the_page_and_every_worker(page, url, outsider):
    assert who_reaches(page, f"{url}orthofit-build.json") == ["page", "ui", "engine", "pool"]
    assert not page.problems
    assert who_reaches(page, outsider.url) == []
    page.evaluate("url => Object.assign(new Image(), {src: url}).decode().catch(() => {})", outsider.url)
    assert outsider.visits == []
    page.problems.clear()


def test_the_app_loads_is_replaced_and_then_works_with_the_server_gone(
    page, site_folder, redirects, outsider, tmp_path
):
    """One story, since each start of Python is slow. The real app is the old build, and the probe the new."""
    folder = shutil.copytree(site_folder, tmp_path / "host" / "sub")
    redirects["/sub/index.html"] = "/sub/"
    with serving(folder.parent) as host:
        check_first_visit(page, url := f"{host}sub/")
        page.wait_for_selector("html[data-offline=ready]")
        (first,) = page.evaluate("caches.keys()")
        build_probe(folder)
        with page.context.expect_event("serviceworker"):
            page.reload()
        assert run(page, "1 + 1") == 2
        while first in (names := page.evaluate("caches.keys()")):
            page.wait_for_timeout(100)
        assert len(names) == 1
        check_the_policy_binds_the_page_and_every_worker(page, url, outsider)
    page.context.new_cdp_session(page).send("Network.clearBrowserCache")
    open_app(page, url)
    page.set_input_files("input[type=file]", workbook(tmp_path))
    check_every_worker_and_asset(page)
    page.goto(f"{url}privacy.html")
    assert page.get_by_role("heading", name="Check it yourself").is_visible()


def test_a_visitor_with_an_offline_copy_follows_a_site_that_has_moved(page, site_folder, redirects, tmp_path):
    (tmp_path / "old").symlink_to(site_folder)
    (tmp_path / "index.html").write_text('<link rel="icon" href="data:,">')
    with serving(tmp_path) as url:
        page.goto(url)
        # As the app would, but without waiting for Python.
        page.evaluate("async () => { self.kept = await navigator.serviceWorker.register('old/service-worker.js') }")
        page.wait_for_function("kept.active?.state === 'activated'")
        redirects["/old/"] = "/"
        page.goto(f"{url}old/#a=1")
        assert page.url == f"{url}#a=1"


def test_one_file_does_everything_from_disk_and_reaches_nobody(page, probe, outsider, tmp_path):
    open_app(page, (probe / "orthofit.html").as_uri())
    page.set_input_files("input[type=file]", workbook(tmp_path))
    check_every_worker_and_asset(page)
    assert run(page, "await page.store('key', b'x'), (await page.stored_bytes('key')).hex()") == [True, "78"]
    run(page, "page.set_fragment('a=1')")
    assert page.url.endswith("orthofit.html#a=1")
    assert not page.problems
    assert who_reaches(page, outsider.url) == outsider.visits == []
    page.problems.clear()


@pytest.mark.parametrize("edition", ["site", "one file"])
def test_firefox(firefox, probe, outsider, tmp_path, edition):
    with serving(probe) as url:
        firefox.open_app(url if edition == "site" else (probe / "orthofit.html").as_uri())
        if edition == "site":
            firefox.text("html[data-offline=ready]")
    firefox.open_file(workbook(tmp_path))
    check_every_worker_and_asset(firefox)
    run(firefox, "root.append(pn.widgets.Button(label='Go', on_click=lambda _: heard.append('go')))")
    firefox.click("button", "Go")
    assert run(firefox, "await next_heard()") == "go"
    svg = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 40 10"/>'
    name, content = firefox.downloaded(lambda: run(firefox, f"await page.download_png({svg!r}, 'a.png')"))
    assert (name, content[:4]) == ("a.png", b"\x89PNG")
    assert not firefox.problems
    assert who_reaches(firefox, outsider.url) == outsider.visits == []
    firefox.problems.clear()
