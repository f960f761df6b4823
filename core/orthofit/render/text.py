"""Users' text made fit to show: cleaned, measured and wrapped."""

import html
import re
import textwrap
import unicodedata

# Controls, lone surrogates, non-characters, and the marks that would reverse the text around a name.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
_WIDTHS = {
    character: width
    for characters, width in [(" .,:;!|'ijlI", 0.29), ("frt()[]-/", 0.38), ("mwMW%@—∞", 0.92)]
    for character in characters
}


def clean(text: str) -> str:
    """One line, in which anything unprintable shows as �."""
    return _UNPRINTABLE.sub("\ufffd", " ".join(unicodedata.normalize("NFC", text).split()))


def markup(text: str) -> str:
    """Text for HTML or SVG, in an element or an attribute."""
    return html.escape(clean(text))


def terminal_width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def em_width(text: str) -> float:
    """A slightly generous guess at the width of the longest line, since we cannot know the font."""
    return max(
        sum(_WIDTHS.get(c) or (0.72 if c.isupper() else 0.57 * terminal_width(c)) for c in line)
        for line in text.split("\n")
    )


def wrap(text: str, room: float, most_lines: int | None = None) -> str:
    """Clean text, with line breaks so that it fits in `room` ems."""
    wrapped = text = clean(text)
    characters = int(1.1 * len(text) * room / max(em_width(text), 1))
    while em_width(wrapped) > room and characters > 0:
        lines = textwrap.wrap(text, characters)
        if most_lines and len(lines) > most_lines:
            # Long names tend to differ at their ends, so the middle goes.
            lines[most_lines - 1 :] = ["…" + text[-max(characters - 1, 1) :].lstrip()]
        wrapped = "\n".join(lines)
        characters -= 1 + characters // 30
    return wrapped
