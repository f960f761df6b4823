"""Runs Panel, and keeps its document in step with the page's."""

import js
import panel as pn
from panel.io import pyodide as panel_pyodide

from orthofit_app import app
from orthofit_app.runtime import channel


def start() -> None:
    panel_pyodide.init_doc()
    document = pn.state.curdoc
    # Panel's own style sheets go inline, as in a notebook; otherwise the page would ask a CDN for them.
    pn.state._inline_stylesheets[document] = {}
    pn.panel(app.main()).server_doc(document, title="Orthofit", location=False)
    # What `write_doc` does, without its await: nothing may change between the snapshot and the link.
    document.unhold()
    documents, items, _ = panel_pyodide._doc_json(document)
    document._session_context = None
    channel.tell_page("render", documents, items)
    panel_pyodide._link_docs_worker(document, js.sendPatch, setter="js")
    channel.handlers["patch"] = lambda patch: document.apply_json_patch(
        panel_pyodide._convert_json_patch(patch), setter="js"
    )
