"""The text of reference.md, from the signatures and NumPy-style docstrings of the library's public names."""

import inspect
import re

from markup import table

import orthofit
import orthofit.analysis
import orthofit.lab

INTRODUCTION = """# Library reference

<!-- Written by `python docs/generate` from the docstrings. Edit those, and not this page. -->

Every public class, method and function, as `help()` describes it. [Using the library](library.md) shows them at work.
"""
PACKAGES = orthofit, orthofit.analysis, orthofit.lab
CHAPTERS = {
    "orthofit.api": "One call for a table",
    "orthofit.estimators.classes": "Estimators",
    "orthofit.result": "Results",
    "orthofit.inference": "Results",
    "orthofit.topics": "Results",
    "orthofit.estimators.metalearner": "Further estimators",
    "orthofit.estimators.with_dict_summary": "Further estimators",
    "orthofit.learners": "Learners on their own",
    "orthofit.reasons": "Errors and findings",
    "orthofit.errors": "Errors and findings",
    "orthofit.analysis": "Saved analyses",
    "orthofit.data": "Reading and preparing data",
    "orthofit.lab": "The lab",
}
"""By the start of the name of the module that defines a thing, in the order of the page."""


FOR_MODELS = {"confidence_set", "margins", "parts", "with_interval"}
"""Of a set of estimates, these serve the engine and the authors of models, and not users."""


def public_names():
    """Each class and function, with the package to import it from."""
    found = [(package, getattr(package, name)) for package in PACKAGES for name in package.__all__]
    return [(package, value) for package, value in found if callable(value)]


def members(kind):
    """The methods and properties of a class that are for users."""

    def is_public(name, member):
        module = getattr(getattr(member, "fget", getattr(member, "func", member)), "__module__", None) or ""
        is_ours = module.startswith("orthofit.")
        is_for_users = name[0] != "_" and name not in FOR_MODELS
        return is_for_users and is_ours and (inspect.isroutine(member) or inspect.isdatadescriptor(member))

    return {name: member for name, member in inspect.getmembers(kind) if is_public(name, member)}


def sections(value):
    """A docstring's text under each heading, with its opening under ""."""
    opening, *rest = re.split(r"^(\w+)\n-{3,}\n", inspect.getdoc(value) or "", flags=re.M)
    return {"": opening.strip()} | {title: text.strip() for title, text in zip(rest[::2], rest[1::2], strict=True)}


def entries(text):
    """The name, type and description of each item of a section such as Parameters."""
    items = re.findall(r"^(\S.*)((?:\n +.*)*)", text, flags=re.M)
    return [(*head.partition(" : ")[::2], " ".join(body.split())) for head, body in items]


def signature(name, value):
    """Without annotations, and with only those defaults that read as they are typed."""
    words, has_star = [], False
    for each in inspect.signature(value).parameters.values():
        if each.name == "self" or each.name[0] == "_":
            continue
        if each.kind == each.KEYWORD_ONLY and not has_star:
            words.append("*")
        has_star |= each.kind in (each.KEYWORD_ONLY, each.VAR_POSITIONAL)
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        is_plain = isinstance(each.default, str | int | float | tuple | None) and len(repr(each.default)) < 40
        default = "" if each.default is each.empty else f"={each.default!r}" if is_plain else "=..."
        words.append(stars + each.name + default)
    lines = [f"{name}("]
    for word in words:
        if len(lines[-1]) + len(word) > 88:
            lines.append("    ")
        lines[-1] += f"{word}, "
    return "```text\n" + "\n".join(line.rstrip() for line in lines).removesuffix(",") + ")\n```"


def link(name):
    return f"[`{name}`](#{name.lower().replace('.', '')})"


class Reference:
    """What several things share word for word is written out once, and linked to afterwards."""

    def __init__(self):
        self._first_with = {}

    def _earlier(self, shared, name):
        owner = self._first_with.setdefault(shared, name)
        return None if owner == name else owner

    def _items(self, title, text, name):
        by_owner = {}
        for entry in entries(text):
            by_owner.setdefault(self._earlier((title, entry), name), []).append(entry)
        # A link in place of a few rows would save nothing.
        linked = {owner: shared for owner, shared in by_owner.items() if owner and len(shared) > 3}
        own = [entry for entry in entries(text) if not any(entry in shared for shared in linked.values())]
        if own:
            yield table([title.removesuffix("s"), "Type", "Meaning"], ([f"`{head}`", *rest] for head, *rest in own))
        for owner, shared in linked.items():
            yield f"As in {link(owner)}: {', '.join(f'`{entry[0]}`' for entry in shared)}."

    def _docstring(self, name, value):
        for title, text in sections(value).items():
            if title in ("Parameters", "Attributes"):
                yield from self._items(title, text, name)
            elif title in ("Returns", "Raises"):
                for head, kind, meaning in entries(text):
                    yield f"**{title}** `{head}`{f' ({kind})' * bool(kind)}. {meaning}".rstrip()
            elif title == "Examples":
                yield f"```text\n{re.sub(r' *# doctest:.*', '', text)}\n```"
            else:
                yield f"**{title}.** {text}" if title else text

    def _members(self, kind):
        found = members(kind)
        methods = {name: each for name, each in found.items() if callable(each)}
        if rows := [
            [f"`{name}`", " ".join(sections(each)[""].split())] for name, each in found.items() if name not in methods
        ]:
            yield table(["Property", "Meaning"], rows)
        owners = {name: self._earlier(each, f"{kind.__name__}.{name}") for name, each in methods.items()}
        if inherited := [link(owner) for owner in owners.values() if owner]:
            yield f"It shares {' and '.join(inherited)}."
        for name in (name for name, owner in owners.items() if not owner):
            yield f"#### `{kind.__name__}.{name}`"
            yield signature(name, methods[name])
            yield from self._docstring(f"{kind.__name__}.{name}", methods[name])

    def blocks(self, package, value):
        name = value.__name__
        yield f"### `{name}`"
        if inspect.isclass(value) and issubclass(value, Exception):
            yield f"`{package.__name__}.{name}` is a kind of `{value.__base__.__name__}`."
        elif inspect.isclass(value) and "Attributes" in sections(value) and "Parameters" not in sections(value):
            yield f"`{package.__name__}.{name}` is made for you by other calls."
        else:
            yield signature(f"{package.__name__}.{name}", value)
        yield from self._docstring(name, value)
        if inspect.isclass(value):
            yield from self._members(value)


def _place(pair):
    """Its chapter, and then its order in the source."""
    module = pair[1].__module__
    chapter = next(place for place, start in enumerate(CHAPTERS) if module.startswith(start))
    source = inspect.getsource(inspect.getmodule(pair[1]))
    return chapter, module, re.search(rf"^(class|def) {pair[1].__name__}\b", source, re.M).start()


def page():
    chapters, reference = {}, Reference()
    for pair in sorted(public_names(), key=_place):
        chapters.setdefault([*CHAPTERS.values()][_place(pair)[0]], []).append(pair)
    blocks = [INTRODUCTION.rstrip()]
    for title, pairs in chapters.items():
        blocks += [f"## {title}", " · ".join(link(value.__name__) for _, value in pairs)]
        blocks += [block for pair in pairs for block in reference.blocks(*pair)]
    return "\n\n".join(blocks) + "\n"
