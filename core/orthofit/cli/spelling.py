"""An analysis written out as the flags of `orthofit fit`. It is the inverse of `arguments.analysis_from`."""

import re
from typing import TypeAlias

from orthofit.analysis.plan import Analysis
from orthofit.analysis.spelling import words_of
from orthofit.analysis.words import STEPS, as_text, declared_words
from orthofit.options import flag_of

Flag: TypeAlias = tuple[str, ...]
"""A flag, and then its values."""

_LOOKS_LIKE_A_FLAG = re.compile(r" *-(?!\d+$|\d*\.\d+$|$)")


def flags_of(analysis: Analysis) -> list[Flag]:
    """Every flag that is needed to ask for this analysis, and no others."""
    flags, options = [], declared_words()
    for word, value in words_of(analysis).items():
        for step in value if word in STEPS else [value]:
            items = step if isinstance(step, list | tuple) else [step]
            texts = [as_text(item) for item in items if item is not True]  # A switch takes no value.
            if word in options:
                texts = [*map(options[word].spelled, texts)]
            flags.append((flag_of(word), *map(guarded, texts)))
    return flags


def guarded(value: str) -> str:
    """Put a space before a value that starts with a dash, such as the level "-ve", so that it is not read as a flag."""
    return f" {value}" if _LOOKS_LIKE_A_FLAG.match(value) else value


def unguarded(word: str) -> str:
    """Undo `guarded`."""
    return word.removeprefix(" ") if _LOOKS_LIKE_A_FLAG.match(word) else word
