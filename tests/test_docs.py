"""The manual's examples run, its links lead somewhere, its generated parts are current, and it explains findings."""

import ast
import re
from html.parser import HTMLParser

import matplotlib.pyplot as plt
import numpy as np
import options_page
import pandas as pd
import pytest
import reference_page
import walkthroughs
from page_code import DOCS, examples, run_examples

from orthofit.analysis import Analysis, Roles, describe, run, table_from
from orthofit.cli.arguments import analysis_from, parser
from orthofit.recognition.proposal import ADOPTED
from orthofit.render.numbers import fixed
from orthofit.spec.specification import all_options
from orthofit_app.examples import EXAMPLES
from orthofit_app.site.manual import manual_html, manual_sources
from synthetic import two_arms

ROOT = DOCS.parent
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
WALKTHROUGHS = sorted((DOCS / "walkthroughs").glob("*.md"))
WITH_EXAMPLES = [page for page in PAGES if any(examples(page)) and page not in WALKTHROUGHS]
REGENERATE = "Run python docs/generate"


class Manual(HTMLParser):
    """The site's manual: the anchors of each page, and the links in it. The frame and contents count as page ""."""

    def __init__(self, html):
        super().__init__()
        self.anchors, self.links, self.page = {}, {"": []}, ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "template":
            self.page = attributes["data-page"]
            self.anchors[self.page], self.links[self.page] = [""], []
        elif "data-anchor" in attributes:
            self.anchors[self.page].append(attributes["data-anchor"])
        elif tag == "a":
            self.links[self.page].append(attributes["href"])


@pytest.fixture(scope="module")
def manual():
    return Manual(manual_html(manual_sources()))


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    y, d, x = two_arms(n=400)
    survey = {"wage": np.exp(y / 4), "trained": d, "age": 40 + 8 * x[:, 0], "region": np.where(x[:, 1] > 0, "N", "S")}
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(survey).to_csv("survey.csv", index=False)
    plt.switch_backend("agg")
    run_examples(page)
    plt.close("all")
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", WALKTHROUGHS, ids=lambda page: page.name)
def test_a_walkthrough_says_what_the_page_the_library_and_the_command_all_give(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = walkthroughs.follow(page.stem)
    result, (command,) = done.names["result"], [each for each in examples(page) if isinstance(each, list)]
    assert analysis_from(parser().parse_args(command)).fitting() == done.example.analysis.fitting()
    assert command[1] == done.example.file
    rows = re.findall(rf"^\S.* {fixed(result.theta).text} +{fixed(result.se).text} .*\]$", done.printed, re.M)
    assert len(rows) == 2, "The library's table and the command's"

    assert not done.false_claims()
    quoted = walkthroughs.QUOTED.findall(done.source)
    assert quoted and not re.search(r"^[\s\d.*-]*<!-- =", done.source, re.M)
    for _, expression, text in quoted:
        # On another machine, rounding can move a tree's split.
        expected = pytest.approx(done.value(expression), rel=0.03, abs=result.se / 20)
        assert float(text.replace("−", "-")) == expected, REGENERATE
    title = re.compile("<title>.*?</title>")
    assert title.search(page.with_suffix(".svg").read_text(encoding="utf-8"))[0] == title.search(done.picture())[0]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_between_files_resolve(page, manual):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = (page.parent / path).resolve() if path else page
        assert target.exists(), path
        if anchor:
            assert anchor in manual.anchors[target.relative_to(DOCS).with_suffix("").as_posix()], f"{path}#{anchor}"


def test_links_in_the_site_resolve_and_its_contents_list_every_page(manual):
    for page, links in manual.links.items():
        for link in links:
            kind, _, place = link.partition("=")
            if kind == "#manual":
                name, _, anchor = place.partition(":")
                assert anchor in manual.anchors[name or "README"], (page, link)
            elif kind == "#example":
                assert place in EXAMPLES, (page, link)
            else:
                assert re.match("https://|#lesson=|#learn=", link), (page, link)
    assert not [name for name in manual.anchors if name != "README" and f"#manual={name}" not in manual.links[""]]


def finding_codes():
    """The first argument of every `Finding(...)` in the source."""
    for path in [*(ROOT / "core").rglob("*.py"), *(ROOT / "webapp").rglob("*.py")]:
        source = path.read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(source)) if "Finding(" in source else ():
            if isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] == "Finding":
                if ast.unparse(node.args[0]) == "f'id_like_{role}'":
                    yield from (f"id_like_{role}" for role in ("outcome", "treatment", "instrument"))
                elif ast.unparse(node.args[0]) == "ADOPTED":
                    yield ADOPTED
                elif path.name != "proposal.py":
                    yield ast.literal_eval(node.args[0])
        yield from re.findall(r'\bObjection\(\s*"(\w+)"', source)


def test_every_finding_is_explained_with_what_to_do_and_nothing_else_is(manual):
    text = (DOCS / "findings.md").read_text(encoding="utf-8")
    entries = dict(re.findall(r"^### `(\w+)`\n\n(.*?)(?=^#|\Z)", text, re.M | re.S))
    assert set(entries) == set(finding_codes()) <= set(manual.anchors["findings"])
    assert not [
        code for code, entry in entries.items() if not re.match(r"\*\*.+\n\n\*\*What to do\.\*\* \w", entry, re.S)
    ]


def test_printed_findings_name_their_entries():
    y, d, _ = two_arms(n=40)
    printed = describe(run(Analysis(Roles("y", ("d",)), learner="ols"), table_from({"y": y, "d": d})))
    title = (DOCS / "findings.md").read_text(encoding="utf-8").splitlines()[0].removeprefix("# ")
    assert f"'{title}' under: few_rows." in printed


@pytest.mark.parametrize(("name", "generator"), [("options.md", options_page), ("reference.md", reference_page)])
def test_a_generated_page_is_current(name, generator):
    assert (DOCS / name).read_text(encoding="utf-8") == generator.page(), REGENERATE


def test_the_page_of_options_leaves_none_out():
    text = (DOCS / "options.md").read_text(encoding="utf-8")
    assert not [name for name, option in all_options().items() if f"`{name}`<br>`{option.flag_text}`" not in text]
