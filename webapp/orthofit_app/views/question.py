"""The first two steps: the data, and the roles of their columns."""

from functools import lru_cache

from orthofit.models import MODELS
from orthofit.options import options_of
from orthofit.report.phrases import counted
from orthofit_app.state.editing import listed_controls
from orthofit_app.state.questions import offered
from orthofit_app.state.store import Store
from orthofit_app.views.controls import button, group, input_field, select_field, wiring
from orthofit_app.views.data import sheet_menu
from orthofit_app.views.html import Content, h
from orthofit_app.views.options import column_list, named, option_fields

_MOST_LISTED = 300
_SEARCHABLE_ABOVE = 12


def step(number: int, title: str, *body: Content, tool: Content = None) -> Content:
    heading = h("h2", h("span.number", str(number)), title)
    return h("section.step", heading, tool, body, id=f"step-{title.lower()}", tabindex=-1)


def main_roles(store: Store) -> Content:
    roles, choices = store.analysis.roles, {"": "Choose a column", **_described(store)}
    reset = ("Reset all settings", "start-afresh") if roles.outcome else ("Use earlier settings", "bring-back")
    treatment = next(iter(roles.treatments), "")
    return step(
        2,
        "Question",
        select_field("Outcome", "role", "outcome", choices, roles.outcome, "What might be affected."),
        _reference(store, roles.outcome),
        select_field("Treatment", "role", "treatments:0", choices, treatment, "What might affect it."),
        _reference(store, treatment),
        tool=bool(roles.outcome or store.set_aside) and button(*reset, kind="quiet.small.corner"),
    )


def control_picker(store: Store) -> Content:
    return h("div.step.continued", _controls(store))


def aim(store: Store) -> Content:
    return h("div.step.continued", _further_roles(store), store.complete and _questions(store))


def _described(store: Store) -> dict[str, str]:
    labels = store.labels
    return {name: f"{name} · {labels[name]}" if name in labels else name for name in store.columns}


def data_step(store: Store) -> Content:
    assert store.data
    data, steps = store.data, store.analysis.preparation
    doubts = sum(1 for each in data.assumptions if each.severity) + sum(1 for each in data.columns if each.problem)
    facts = [counted(data.n_rows, "row"), counted(len(data.columns), "column")]
    facts += [counted(len(steps.filters), "filter")] * bool(steps.filters)
    facts += [f"{len(steps.left_out):,} left out"] * bool(steps.left_out)
    return step(
        1,
        "Data",
        h(
            "div.file",
            h("div", h("strong", data.name), h("p.hint", " · ".join(facts))),
            button("View and prepare", "view", "data", "small"),
        ),
        sheet_menu(data),
        bool(doubts) and h("p.hint.caution", f"{counted(doubts, 'point')} to check about how the file was read."),
    )


def _reference(store: Store, name: str) -> Content:
    column = store.columns.get(name)
    if not column or not (column.two_values or column.kind == "category"):
        return None
    choices = named(column.two_values) if column.two_values else {"": "Automatic", **named(dict(column.levels))}
    given = {entry.column: entry.level for entry in store.analysis.preparation.references}
    chosen = given.get(name, next(iter(choices)))
    return h("div.inline", select_field(f"Reference level of {name}", "reference", name, choices, chosen))


def _controls(store: Store) -> Content:
    chosen, listed = set(store.analysis.roles.controls), listed_controls(store)
    search, labels = store.entries.get("control-search", ""), store.labels
    width = store.checked.width
    count = f"{len(chosen):,} chosen" + f", {width:,} columns once expanded" * (width > len(chosen) > 0)
    tip = "Shift-click picks a range, and so does searching for first..last."
    return h(
        "fieldset.controls",
        h("legend", "Controls", h("span.note", count)),
        h("p.hint", "What could affect both the treatment and the outcome."),
        len(store.columns) > _SEARCHABLE_ABOVE
        and input_field("Find columns", "entry", "control-search", search, tip, type="search", data_live=True),
        len(listed) > _SEARCHABLE_ABOVE and button("Skip the list", "show", "#select-all", "small.skip"),
        h("div.chips", (_chip(name, name in chosen, labels.get(name)) for name in listed[:_MOST_LISTED]), id="chips"),
        len(listed) > _MOST_LISTED
        and h("p.hint", f"The first {_MOST_LISTED} of {len(listed):,}. Search for the rest."),
        h(
            "div.row",
            button(
                f"Select all {len(listed):,} found" if search else "Select all",
                "controls",
                "all",
                "quiet.small",
                id="select-all",
            ),
            button("Clear those found" if search else "Clear", "controls", "none", "quiet.small"),
        ),
        bool(chosen) and h("p.hint.caution", "Was any of these measured after the treatment? If so, leave it out."),
    )


@lru_cache(maxsize=4 * _MOST_LISTED)
def _chip(name: str, on: bool, label: str | None) -> Content:
    wired = wiring("control", name)
    box = h("input", type="checkbox", checked=on, **wired)
    return h("label.chip", box, h("span", name), title=label, id=f"{wired['id']}:chip")


def _further_roles(store: Store) -> Content:
    roles, names = store.analysis.roles, store.columns
    optional = {"": "None", **named(names)}
    in_use = [*roles.instruments, *roles.treatments[1:], *filter(None, (roles.cluster, roles.weights))]
    instrument = "Shifts the treatment, and affects the outcome in no other way."
    joint = "A further treatment, whose effect is found jointly with the first one's."
    clusters = "Rows that belong together, such as pupils of one school."
    return group(
        "Instruments, clusters and more",
        column_list("Instrument", "role", "instruments", names, roles.instruments, instrument),
        [_reference(store, name) for name in roles.instruments],
        column_list("Treatment", "role", "treatments", names, roles.treatments, joint, start=1),
        [_reference(store, name) for name in roles.treatments[1:]],
        select_field("Clusters", "role", "cluster", optional, roles.cluster or "", clusters),
        select_field("Weights", "role", "weights", optional, roles.weights or "", "Survey or sampling weights."),
        note=", ".join(in_use),
    )


def _questions(store: Store) -> Content:
    def choice(model: str) -> Content:
        wired = {"data_action": "option", "data_value": "model"}
        radio = h("input", type="radio", name="model", value=model, checked=model == store.analysis.model, **wired)
        return h("label.choice", radio, MODELS[model].question, title=MODELS[model].description, id=f"model-{model}")

    models = dict.fromkeys((*offered(store.analysis, store.columns), store.analysis.model))
    own = (name for name, option in options_of(type(store.analysis.spec.model)).items() if not option.advanced)
    legend = h("legend", "What do you want to know?")
    help = h("p.hint", store.analysis.spec.model.description)
    return h("fieldset.choices", legend, map(choice, models), help), option_fields(store, *own)
