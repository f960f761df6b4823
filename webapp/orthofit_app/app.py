"""The app's root view."""

import panel as pn

from orthofit_app.runtime import client, page
from orthofit_app.runtime.messages import Asset, PickedFile


def main() -> object:
    answer = pn.pane.HTML('<button data-pick="">Open a file</button>')
    example = pn.widgets.Button(label="Example")

    async def count(source: Asset | PickedFile) -> None:
        page.set_state("busy")
        answer.object = f"{await client.call('count_lines', source)} lines"
        page.set_state("done")

    async def open_example(_: object) -> None:
        await count(Asset("examples/card.csv"))

    example.on_click(open_example)
    page.on_file(count)
    return pn.Column(example, answer)
