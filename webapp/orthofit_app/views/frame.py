"""The Panel layout: a header, one view at a time, and a strip for progress."""

import panel as pn

from orthofit_app.state.result import TAB_TOPICS
from orthofit_app.state.store import Store
from orthofit_app.views import chrome, columns, compare, data, landing, method, question, results
from orthofit_app.views.region import Region, stack


class Workbench(pn.viewable.Viewer):  # type: ignore[misc]
    """Options beside results. Each step and topic has a pane of its own, so that only what has changed is sent."""

    def __init__(self, store: Store) -> None:
        super().__init__()
        places = range(max(map(len, TAB_TOPICS.values())))
        inputs = question.data_step, question.main_roles, question.control_picker, question.aim, method.method_step
        steps = [Region(store, draw, view="analysis") for draw in inputs]
        outputs = [results.overview, *(results.topic_at(place) for place in places)]
        self._layout = stack(
            stack(*steps, Region(store, method.run_bar, "run-bar", "analysis"), css="side"),
            stack(*(Region(store, draw, view="analysis") for draw in outputs), css="results"),
            css="bench",
        )

    def __panel__(self) -> object:
        return self._layout


class Frame(pn.viewable.Viewer):  # type: ignore[misc]
    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store
        self._views = {
            "start": stack(Region(store, landing.landing, view="start")),
            "data": stack(*(Region(store, draw, view="data") for draw in (data.overview, columns.columns))),
            "analysis": stack(Workbench(store)),
            "compare": stack(Region(store, compare.compare, view="compare")),
            "learn": stack(),
        }
        activity = Region(store, chrome.activity, "activity")
        self._layout = stack(
            Region(store, chrome.header, "masthead"), Region(store, chrome.problem), *self._views.values(), activity
        )
        self._show_view()
        store.watchers.append(self._show_view)
        store.progress_watchers.append(activity.redraw)

    def _show_view(self) -> None:
        if self._store.view == "learn" and not self._views["learn"].objects:
            from orthofit_app import learn

            self._views["learn"].append(learn.mount(self._store))
        for name, view in self._views.items():
            view.visible = name == self._store.view

    def __panel__(self) -> object:
        return self._layout
