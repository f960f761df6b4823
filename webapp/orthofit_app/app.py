"""The app's root view."""

from orthofit_app.runtime import client, page
from orthofit_app.state.session import begin
from orthofit_app.views.frame import Frame


def main() -> object:
    return Frame(begin(client, page))
