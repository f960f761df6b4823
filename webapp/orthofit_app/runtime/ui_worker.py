"""Runs Panel, and keeps its document in step with the page's.

This is the one file that uses private names of Panel. Its own template for workers uses these functions too.
"""

import asyncio
from typing import Any

import js
import panel as pn
from bokeh.core.serialization import UnknownReferenceError
from panel.io import pyodide as panel_pyodide
from panel.io.notebook import patch_inline_stylesheets

from orthofit_app import app
from orthofit_app.runtime import channel


def start() -> None:
    panel_pyodide.init_doc()
    document = pn.state.curdoc
    # From here on Panel's own style sheets go inline, as in a notebook; otherwise the page would ask a CDN for them.
    patch_inline_stylesheets(pn.Spacer().get_root(document), document)
    pn.panel(app.main()).server_doc(document, title="Orthofit", location=False)
    # What `write_doc` does, without its await: nothing may change between the snapshot and the link.
    document.unhold()
    documents, items, _ = panel_pyodide._doc_json(document)
    document._session_context = None
    channel.tell_page("render", documents, items)
    panel_pyodide._link_docs_worker(document, js.sendPatch, setter="js")

    def apply(patch: Any) -> None:
        channel.tell_page("heard")
        try:
            document.apply_json_patch(panel_pyodide._convert_json_patch(patch), setter="js")
        except UnknownReferenceError:
            pass  # The component was taken off the page while its change was on the way.
        finally:
            # After whatever the change has scheduled, such as a redraw.
            asyncio.get_event_loop().call_soon(channel.tell_page, "answered")

    channel.handlers["patch"] = apply
