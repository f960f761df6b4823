"""The app with Python running natively, for development: `panel serve --dev webapp/orthofit_app/develop.py`."""

import panel as pn

from orthofit_app.runtime.bridge import Bridge
from orthofit_app.runtime.local_engine import LocalEngine
from orthofit_app.runtime.page import Page
from orthofit_app.session import Session
from orthofit_app.views.frame import Frame

bridge = Bridge()
layout = pn.Column(bridge, margin=0, sizing_mode="stretch_width")


def start() -> None:
    layout.append(Frame(Session(LocalEngine(bridge.files), Page(bridge))))


bridge.handlers["connected"] = start
layout.servable(title="Orthofit")
