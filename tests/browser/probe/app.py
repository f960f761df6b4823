"""Stands in for the app's views, and runs whatever Python a test types into it."""

import asyncio
import html
import json

import panel as pn
from pyodide.code import eval_code_async

from orthofit_app.runtime import channel, client, messages
from orthofit_app.runtime.page import Page

page = Page(channel)
answer = pn.pane.HTML()
scratch = pn.pane.HTML()
widget = pn.widgets.TextInput(label="Name")
prompt = pn.widgets.TextAreaInput(label="Python", max_length=100_000)
root = pn.Column(prompt, widget, scratch, answer, pn.pane.Markdown("Some **Markdown**"))
heard = []


async def next_heard():
    while not heard:
        await asyncio.sleep(0.01)
    return heard.pop(0)


async def error_of(awaitable):
    try:
        await awaitable
    except Exception as error:
        return error


names = {**globals(), "asyncio": asyncio, "call": client.call, "messages": messages}


async def run(event):
    number, snippet = json.loads(event.new)
    try:
        outcome = {"value": await eval_code_async(snippet, names)}
    except Exception as error:
        outcome = {"error": f"{error!r} {getattr(error, '__notes__', '')}"}
    answer.object = f'<output id="answer-{number}">{html.escape(json.dumps(outcome))}</output>'


def main():
    prompt.param.watch(run, "value")
    page.on_file(heard.append)
    page.on_fragment(lambda *news: heard.append(news))
    return root
