"""Buttons, labelled fields and notices. Each control reports an action's name and a value."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from urllib.parse import quote

from markupsafe import Markup

from orthofit.errors import Finding, Fix
from orthofit_app.state.store import fix_key
from orthofit_app.values import Problem
from orthofit_app.views.html import Content, h, join


def button(text: Content, action: str, value: object = "", kind: str = "", **attributes: object) -> Markup:
    return h(f"button.button.{kind}", text, type="button", data_action=action, data_value=value, **attributes)


def file_button(text: str, kind: str = "", accept: str = "") -> Markup:
    return h(f"button.button.{kind}", text, type="button", data_pick=accept)


def wiring(action: str, value: object) -> dict[str, object]:
    """The id also tells a redraw which element is which, so that one never turns into another under the pointer."""
    return {"id": f"{action}:{quote(str(value), safe='')}", "data_action": action, "data_value": value}


def _field(label: str, tag: str, body: Content, help: str, error: str, attributes: dict[str, object]) -> Markup:
    note = f"{attributes['id']}:note"
    return h(
        "div.field",
        h("label", label, for_=attributes["id"]),
        h(
            tag,
            body,
            aria_describedby=note if help or error else None,
            aria_invalid=(error and "true") or None,
            **attributes,
        ),
        (help or error) and h("p.hint.invalid" if error else "p.hint", error or help, id=note),
        id=f"{attributes['id']}:field",
    )


def select_field(
    label: str, action: str, value: object, choices: Mapping[str, str], chosen: str, help: str = ""
) -> Markup:
    return _field(label, "select", options(choices, chosen), help, "", wiring(action, value))


def options(choices: Mapping[str, str], chosen: str) -> Markup:
    """A chosen value that is not among the choices is added, so that the page never hides what is in force."""
    absent = chosen not in choices and h("option", f"{chosen} (not available)", value=chosen, selected=True)
    return join(absent, _options(tuple(choices.items()), chosen))


@lru_cache(maxsize=64)
def _options(choices: tuple[tuple[str, str], ...], chosen: str) -> Markup:
    return join(h("option", text, value=value, selected=value == chosen) for value, text in choices)


def input_field(
    label: str, action: str, value: object, text: str, help: str = "", error: str = "", **attributes: object
) -> Markup:
    defaults = {"type": "text", "value": text, "autocomplete": "off"}
    return _field(label, "input", None, help, error, wiring(action, value) | defaults | attributes)


def switch(label: str, action: str, value: object, on: bool, help: str = "") -> Markup:
    wired = wiring(action, value)
    note = f"{wired['id']}:note"
    box = h("input", type="checkbox", checked=on, aria_describedby=note if help else None, **wired)
    return h("div.field.switch", h("label", box, label), help and h("p.hint", help, id=note))


def group(title: str, *body: Content, note: str = "", open: bool = False) -> Markup:
    summary = h("summary", title, note and h("span.note", note))
    return h("details.group", summary, h("div.group-body", body), id=f"group-{quote(title)}", open=open)


def tabs(label: str, action: str, choices: Mapping[str, str], chosen: str) -> Markup:
    items = (
        h(
            "button.tab",
            text,
            type="button",
            data_action=action,
            data_value=key,
            aria_current=str(key == chosen).lower(),
        )
        for key, text in choices.items()
    )
    return h("nav.tabs", items, aria_label=label)


def notice(kind: str, *body: Content, **attributes: object) -> Markup:
    return h(f"div.notice.{kind}", body, **attributes)


def fix_buttons(fixes: Iterable[Fix], *others: Content) -> Content:
    buttons = join((button(fix.label, "fix", fix_key(fix), "small") for fix in fixes), others)
    return buttons and h("div.row", buttons)


def problem_notice(problem: Problem | None, heading: str = "", *buttons: Content, **attributes: object) -> Content:
    if not problem:
        return None
    text = h("p", heading and h("strong", heading, " "), problem.message)
    return notice("error", text, fix_buttons(problem.fixes, *buttons), **attributes)


def finding_notices(findings: Iterable[Finding]) -> Markup:
    return join(
        notice(
            each.severity,
            h("p", h("strong", each.severity.capitalize(), ". "), each.message, " ", h("span.muted", each.remedy)),
            fix_buttons(each.fixes),
        )
        for each in findings
    )
