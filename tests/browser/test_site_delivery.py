"""Loading, working offline, replacing a build, the one-file edition and the content policy."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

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


def who_reaches(browser, url):
    snippet = f"""
        from orthofit_app.engine import reaches
        [reaches({url!r}, None), await call('here', 'reaches', {url!r}), await call('on_pool', 'reaches', {url!r})]
    """
    from_page = browser.evaluate(f"fetch({url!r}).then(() => true, () => false)")
    answers = zip(["page", "ui", "engine", "pool"], [from_page, *run(browser, snippet)], strict=True)
    return [name for name, reached in answers if reached]


def test_the_real_app_loads_within_its_budget(page, site_url):
    page.goto(site_url)
    visit = page.evaluate(WHEN_LOADED)
    assert visit["state"] == "ready"
    assert 5 < visit["megabytes"] <= 14
    session = page.context.new_cdp_session(page)
    errors = session.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {error["errorId"] for error in errors} <= {"in-incognito"}
    name, content = downloaded(page, page.get_by_role("link", name="one file").click)
    assert name == "orthofit.html"
    assert b'data-edition="file"' in content[:200]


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
        held[0].fulfill(status=503)
        wait_for_state(page, "error")
        assert "pyodide.asm.wasm could not be downloaded" in page.get_by_role("alert").inner_text()
        page.problems.clear()


def test_a_new_build_replaces_the_old_and_then_works_with_the_server_gone(page, tmp_path):
    folder = build_probe(tmp_path / "host" / "sub")
    with serving(folder.parent) as url:
        open_app(page, f"{url}sub/")
        page.wait_for_selector("html[data-offline=ready]")
        (first,) = page.evaluate("caches.keys()")
        build_probe(folder, "kept['build'] = 'second'")
        with page.context.expect_event("serviceworker"):
            page.reload()
        assert run(page, "await call('recall', 'build')") == "second"
        while first in (names := page.evaluate("caches.keys()")):
            page.wait_for_timeout(100)
        assert len(names) == 1
    page.context.new_cdp_session(page).send("Network.clearBrowserCache")
    page.reload()
    assert run(page, "await call('recall', 'build')") == "second"
    page.set_input_files("input[type=file]", workbook(tmp_path))
    check_every_worker_and_asset(page)
    page.goto(f"{url}sub/privacy.html")
    assert page.get_by_role("heading", name="Check it yourself").is_visible()


def test_the_policy_binds_the_page_and_every_worker(page, probe, outsider):
    with serving(probe) as url:
        open_app(page, url)
        assert who_reaches(page, f"{url}licences.txt") == ["page", "ui", "engine", "pool"]
        assert not page.problems
        assert who_reaches(page, outsider.url) == []
        page.evaluate("url => Object.assign(new Image(), {src: url}).decode().catch(() => {})", outsider.url)
    assert outsider.visits == []
    page.problems.clear()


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
    run(firefox, """scratch.object = '<button data-action="go">Go</button>'""")
    firefox.click("button", "Go")
    assert run(firefox, "(await next_heard()).name") == "go"
    svg = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 40 10"/>'
    name, content = firefox.downloaded(lambda: run(firefox, f"await page.download_png({svg!r}, 'a.png')"))
    assert (name, content[:4]) == ("a.png", b"\x89PNG")
    assert not firefox.problems
    assert who_reaches(firefox, outsider.url) == outsider.visits == []
    firefox.problems.clear()
