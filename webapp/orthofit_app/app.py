"""The app as the interface's worker runs it. `develop.py` is the same app under `panel serve`."""

from orthofit_app.runtime import channel, client
from orthofit_app.runtime.page import Page
from orthofit_app.session import Session
from orthofit_app.views.frame import Frame


def main() -> object:
    return Frame(Session(client, Page(channel)))
