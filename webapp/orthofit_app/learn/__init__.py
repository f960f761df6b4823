"""The Learn section. Nothing here is imported until it is first opened."""

from importlib.resources import files

from orthofit_app.learn.navigation import opened
from orthofit_app.learn.pages import page
from orthofit_app.state.store import Store

__all__ = ["mount", "opened"]


def mount(store: Store) -> object:
    from orthofit_app.views.region import Region  # Only this needs Panel.

    return Region(store, page, view="learn", stylesheet=files(__name__).joinpath("learn.css").read_text("utf-8"))
