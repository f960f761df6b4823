"""The page's services to Python, all on one page."""

import io

import matplotlib.image
import pytest

from browsing import downloaded, open_app, wait_for_state
from orthofit_app.site.server import serving
from probing import build_probe, run


@pytest.fixture(scope="module")
def page(new_page, tmp_path_factory):
    with (
        serving(build_probe(tmp_path_factory.mktemp("probe"))) as url,
        new_page(permissions=["clipboard-read", "clipboard-write"]) as page,
    ):
        yield open_app(page, f"{url}#example=401k")


def test_panel_widgets_and_panes_work_both_ways(page):
    assert page.locator("strong", has_text="Markdown").is_visible()
    page.get_by_label("Name").fill("typed")
    page.keyboard.press("Enter")
    assert run(page, "typed, widget.value = widget.value, 'set'\ntyped") == "typed"
    assert page.get_by_label("Name").input_value() == "set"


def test_components_added_later_need_nothing_that_was_trimmed_or_remote(page):
    snippet = """
        kinds = ['Select', 'MultiSelect', 'MultiChoice', 'RadioButtonGroup', 'CheckBoxGroup', 'AutocompleteInput']
        choices = [getattr(pn.widgets, kind)(options=['a', 'b']) for kind in kinds]
        kinds = ['Button', 'Toggle', 'Checkbox', 'Switch', 'IntInput', 'FloatSlider', 'TextAreaInput', 'Progress']
        others = [getattr(pn.widgets, kind)() for kind in kinds]
        card = pn.Card(pn.Row(*choices, *others), pn.pane.HTML('Last of all'), title='Card')
        root.append(pn.Tabs(('Tab', card), ('Hidden', pn.Accordion(('Part', 'text')))))
        card.loading = True
        pn.state.execute(lambda: setattr(card, 'loading', False))
    """
    run(page, snippet)
    page.get_by_text("Last of all").click()
    run(page, "removed = root.pop(-1)")
    assert not page.problems


def test_when_changes_to_one_widget_cross_both_ends_keep_the_persons(page):
    snippet = """
        def overrule(*_):
            import time
            widget.value = 'from Python'
            time.sleep(0.5)

        page.on_undo(overrule)
    """
    typing = """(box) => {
      document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "z", ctrlKey: true, bubbles: true }));
      box.value = "from the person";
      for (const type of ["input", "change"]) box.dispatchEvent(new Event(type));
    }"""
    run(page, snippet)
    page.get_by_label("Name").evaluate(typing)
    assert run(page, "widget.value") == page.get_by_label("Name").input_value() == "from the person"


def test_chosen_and_dropped_files_reach_the_engine_intact(page):
    content = bytes(range(256))
    read = """
        file = await next_heard()
        await call('keep', content=file)
        file.name, file.size, (await call('recall', 'content')).hex()
    """
    run(page, """scratch.object = '<button class="opens-file">Choose</button>'""")
    with page.expect_file_chooser() as chooser:
        page.get_by_text("Choose", exact=True).click()
    chooser.value.set_files({"name": "é.json", "mimeType": "application/json", "buffer": content})
    assert run(page, read) == ["é.json", 256, content.hex()]

    carried = page.evaluate_handle("new DataTransfer()")
    carried.evaluate("carried => carried.items.add(new File(['a,b'], 'dropped.csv'))")
    page.dispatch_event("textarea", "drop", {"dataTransfer": carried})
    assert run(page, read) == ["dropped.csv", 3, b"a,b".hex()]


def test_a_file_that_has_gone_is_named(page, tmp_path):
    (tmp_path / "gone.csv").write_text("a,b")
    page.set_input_files("input[type=file]", tmp_path / "gone.csv")
    run(page, "file = await next_heard()")
    (tmp_path / "gone.csv").unlink()
    assert "'gone.csv' could not be read" in run(page, "str(await error_of(call('keep', content=file)))")


def test_downloads(page):
    def saved(snippet):
        return downloaded(page, lambda: run(page, snippet))

    assert saved("page.download('θ', 'a.tex', 'text/plain')") == ("a.tex", "θ".encode())
    assert saved("page.download(bytes([0, 255]), 'a.zip', 'application/zip')") == ("a.zip", b"\0\xff")
    svg = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 40 10"><path d="M0 0h20v10H0z" fill="red"/></svg>'
    picture = matplotlib.image.imread(io.BytesIO(saved(f"await page.download_png({svg!r}, 'a.png')")[1]))
    assert picture.shape[:2] == (20, 80)
    assert picture[10, [38, 42], :3].tolist() == [[1, 0, 0], [1, 1, 1]]


def test_the_clipboard_gets_text_and_html(page):
    assert run(page, "await page.copy('plain', '<b>rich</b>')") is True
    read = "async type => (await (await navigator.clipboard.read())[0].getType(type)).text()"
    assert page.evaluate(read, "text/plain") == "plain"
    assert "<b>rich</b>" in page.evaluate(read, "text/html")


def test_the_fragment_is_read_written_and_watched(page):
    assert run(page, "page.fragment()") == "example=401k"
    run(page, "page.set_fragment('a=1')")
    assert page.url.endswith("/#a=1")
    page.evaluate("location.hash = 'b=2'")
    assert run(page, "await next_heard(), page.fragment()") == [["b=2", False], "b=2"]
    page.go_back()
    assert run(page, "await next_heard()") == ["a=1", True]


def test_the_state_is_shown(page):
    run(page, "page.set_state('busy')")
    wait_for_state(page, "busy")


def test_scripts_in_a_pane_do_not_run(page):
    markup = '<script>window.ran = true</script><button onclick="window.ran = true">Trap</button>'
    run(page, f"scratch.object = {markup!r}")
    page.get_by_text("Trap").click()
    assert page.evaluate("window.ran") is None
    assert ["Content Security Policy" in problem for problem in page.problems] == [True, True]
    page.problems.clear()


def test_the_shell_is_accessible(page, axe):
    run(page, "scratch.object = ''")
    page.get_by_role("button", name="Privacy").click()
    assert not axe(page)
    page.get_by_role("button", name="Close").click()
    assert b"NumPy Developers" in downloaded(page, page.get_by_role("button", name="Licences").click)[1]


def test_what_is_stored_survives_a_reload(page):
    page.set_input_files("input[type=file]", {"name": "kept.csv", "mimeType": "text/csv", "buffer": b"a,b"})
    save = """
        page.set_theme('dark')
        for key, text in [('kept', 'yes'), ('deleted', 'yes'), ('deleted', None)]:
            await page.set_setting(key, text)
        saved = [await page.store(*item) for item in [('file', await next_heard()), ('bytes', b'x'), ('gone', b'y')]]
        await page.forget('gone')
        saved
    """
    assert run(page, save) == [True] * 3
    page.reload()
    wait_for_state(page, "ready")
    assert page.get_attribute("html", "data-theme") == run(page, "page.theme()") == "dark"
    assert run(page, "[await page.get_setting(key) for key in ['kept', 'deleted']]") == ["yes", None]
    assert run(page, "repr([await page.stored_bytes(key) for key in ['bytes', 'gone']])") == "[b'x', None]"
    assert run(page, "(await page.stored_file('file')).name, await page.stored_file('gone')") == ["kept.csv", None]
