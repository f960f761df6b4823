"""The command's words as Python keywords: reading their values, and wording a refusal in their terms."""

import re
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from orthofit.analysis.plan import Analysis
from orthofit.analysis.spelling import words_of
from orthofit.analysis.words import STEPS, analysis_from_words, as_text, declared_words, vocabulary
from orthofit.data.frames import is_frame
from orthofit.data.roles import ROLES
from orthofit.errors import Fix, OrthofitError, SettingError
from orthofit.learners.catalogue import learner_spec
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.options import Option, check_switch, check_whole, flag_of

_EXAMPLES = {
    "label": '{"pay": "Hourly pay"}',
    "type": '{"postcode": "category"}',
    "reference": '{"arm": "placebo"}',
    "filter": '[("age", ">=", 18)]',
    "derive": '{"log pay": ("log", "pay")}',
    "merge": '{"region": {"Islands": ["Orkney", "Shetland"]}}',
    "missing_code": '{"income": [98, 99]}',
    "real_code": '{"age": [99]}',
}
_ELSEWHERE = {
    "random_state": "Use seed.",
    "alpha": "Use level: level=0.9 gives 90% intervals. For a learner's penalty, use penalty.",
    "n_rep": "Use repeats.",
    "cv": "Use folds.",
    "X": "Name the columns in controls.",
    "covariates": "Use controls.",
    "Z": "Use instrument.",
    "sample_weight": "Use weights.",
    "levels": "Use quantile_levels for quantile effects, or level for the confidence level.",
    "learner_kwargs": "Use criterion or penalty, or give as learner an object that is already set up.",
    **dict.fromkeys(["jobs", "n_jobs"], "Use executor, such as a concurrent.futures.ProcessPoolExecutor."),
    "format": "Call the result's summary, to_frame, to_markdown, to_latex or to_typst.",
    "show": "Call the result's plot, or a follow-up such as overlap or sensitivity.",
    "rows": "Read the result's residuals_y, residuals_d and influence.",
    **dict.fromkeys(
        ["report", "save", "script", "every_learner", "row_level", "force"],
        "It decides what the command `orthofit fit` writes, and estimate writes nothing.",
    ),
}
"""What to do in place of a keyword that belongs to the estimator classes, to other packages or to the command."""


def analysis_from_keywords(keywords: Mapping[str, Any]) -> Analysis:
    """Make the analysis that the keywords of `estimate` describe. None leaves an option at its default."""
    known = vocabulary()
    for keyword in keywords:
        if keyword not in known:
            raise SettingError(f"estimate has no option '{keyword}'. {_advice(keyword, known)}")
    # Elsewhere a seed of None asks for a random one, so it is refused and not passed over.
    given = {word: value for word, value in keywords.items() if value is not None or word in ("outcome", "seed")}
    return analysis_from_words({"treatment": ()} | {word: _value(word, value) for word, value in given.items()})


def _advice(keyword: str, known: list[str]) -> str:
    if keyword in _ELSEWHERE:
        return _ELSEWHERE[keyword]
    for option in ROLES.values():
        if option.name == keyword and option.extends:
            return f"Give a list as {option.extends}."
    spellings = {word: word for word in (*known, "progress", "executor")}
    spellings |= {option.name: word for word, option in declared_words().items()}
    close = get_close_matches(keyword.lower(), spellings, 1)
    return f"Did you mean {spellings[close[0]]}?" if close else "The manual's page of options lists them all."


def _value(word: str, value: Any) -> Any:
    """Convert a keyword's value to the form that the command's parser gives."""
    if word in STEPS:
        return _steps(word, value)
    if word == "leave_out":
        rows = _items(value)
        for row in rows:
            check_whole("A row in leave_out", row, 1)
        return list(map(int, rows))
    if word == "randomised":
        check_switch(word, value)
        return value
    option = declared_words()[word]
    if option.kind in ("column", "columns"):
        return _names(option, value)
    if option.kind in ("text", "texts"):
        return list(map(as_text, _items(value))) if option.is_list else as_text(value)
    if LearnerSpec in option.also and not isinstance(value, str):
        return learner_spec(value)
    return value


def _items(value: Any) -> list[Any]:
    """One value or several, as a list. A set is sorted, so that its order is the same in every run."""
    if isinstance(value, Set) and not hasattr(value, "mapping"):  # A dictionary's keys have an order of their own.
        return sorted(value, key=str)
    return list(value) if _is_several(value) else [value]


def _is_several(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _names(option: Option, value: Any) -> Any:
    holds_rows = is_frame(value) or hasattr(value, "iloc") or isinstance(value, Mapping)
    names = _items(value)
    if holds_rows or not all(isinstance(name, str) for name in names):
        raise SettingError(
            f"{option.word} takes the names of columns, as text, and not this {type(value).__name__}. "
            "Put any values in the data, and give their column's name."
        )
    if option.is_list:
        return names
    is_extended = any(other.extends == option.name for other in ROLES.values())
    if not names or (len(names) > 1 and not is_extended):
        raise SettingError(f"{option.word} takes the name of a column, but it was given {len(names)} names.")
    return names if is_extended else names[0]


def _steps(word: str, value: Any) -> list[list[str]]:
    """Read steps that are given as a dictionary by column, as a list, or as a single step."""
    items = list(_entries(value)) if isinstance(value, Mapping) else _items(value)
    steps = items if all(map(_is_several, items)) else [items]
    flat = [list(_flattened(step)) for step in steps]
    is_pair = word in ("label", "type", "reference")
    if any(len(step) < 2 or (is_pair and len(step) > 2) or any(part is None for part in step) for step in flat):
        raise SettingError(f"{word} is written as in {word}={_EXAMPLES[word]}, and cannot be {value!r}.")
    return [list(map(as_text, step)) for step in flat]


def _entries(mapping: Mapping[Any, Any]) -> Iterator[tuple[Any, ...]]:
    """Each key with its value. A dictionary within the dictionary gives an entry for each of its own keys."""
    for key, value in mapping.items():
        for rest in _entries(value) if isinstance(value, Mapping) else [value]:
            yield key, rest


def _flattened(value: Any) -> Iterator[Any]:
    for item in _items(value):
        yield from _flattened(item) if _is_several(item) else [item]


def in_keywords(refusal: OrthofitError, analysis: Analysis | None) -> str:
    """A refusal's message with keywords in place of flags, followed by the keywords of each remedy."""
    message = str(refusal)
    for word in vocabulary():
        flag = flag_of(word)
        if word in _EXAMPLES:
            message = re.sub(f"as in: {flag} .*", f"as in {word}={_EXAMPLES[word]}.", message)
        message = re.sub(rf"'\w+' \({flag}\)", f"'{word}'", message)
        message = re.sub(rf"(?<!\S){flag}(?![\w-])", word, message)
    for word, option in declared_words().items():
        message = message.replace(f"'{option.label.lower()}' ({option.name})", f"'{word}'")
    remedies = [_remedy(fix, analysis) for fix in refusal.fixes] if analysis else []
    return " ".join([message, *filter(None, remedies)])


def _remedy(fix: Fix, analysis: Analysis) -> str:
    """Word a fix as keywords. The text is empty if the fix changes nothing, or contradicts another setting."""
    with suppress(SettingError):
        before, after = words_of(analysis), words_of(analysis.fixed(fix))
        if after != before:
            # The label names any control to remove, and the list of the others may be long.
            changes = [
                f"{word}={list(value) if isinstance(value, tuple) else value!r}"
                for word, value in after.items()
                if value != before.get(word) and not (word == "controls" and fix.drop_controls)
            ]
            changes += [f"without {word}" for word in before if word not in after and word != "controls"]
            offer = f"{fix.label}: {', '.join(changes)}." if changes else f"{fix.label}."
            return f"{offer} {fix.follows}".strip()
    return ""
