"""The table from an element's `data-action` to the function that answers it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from orthofit_app.state.store import Store

if TYPE_CHECKING:
    from orthofit_app.runtime.page import Action

Handler = TypeVar("Handler", bound=Callable[[Store, "Action"], object])

_handlers: dict[str, Callable[[Store, "Action"], object]] = {}


def action(name: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        _handlers[name] = handler
        return handler

    return register


async def dispatch(store: Store, event: "Action") -> None:
    await store.guarded(lambda: _handlers[event.name](store, event))
