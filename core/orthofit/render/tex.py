"""Unicode text as ASCII LaTeX that plain pdflatex sets without any package."""

import re
import unicodedata

from orthofit.render.text import clean

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma sigma tau "
    "upsilon varphi chi psi omega"
)
_MATH = {
    **dict(zip("αβγδεζηθικλμνξοπρςστυφχψω", _GREEK.split(), strict=True)),
    **dict(zip("ΓΔΘΛΞΠ", ["Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi"], strict=True)),
    **dict(zip("ΣΥΦΨΩℓ", ["Sigma", "Upsilon", "Phi", "Psi", "Omega", "ell"], strict=True)),
    **dict(zip("∞×±≤≥≠≈", ["infty", "times", "pm", "leq", "geq", "neq", "approx"], strict=True)),
    **dict(zip("→←∪∈√·∅", ["to", "gets", "cup", "in", "surd", "cdot", "emptyset"], strict=True)),
}
_COMMANDS = {
    **dict(zip("ßæÆœŒøØłŁı§¶", ["ss", "ae", "AE", "oe", "OE", "o", "O", "l", "L", "i", "S", "P"], strict=True)),
    **{"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "`": "textasciigrave"},
    **{"<": "textless", ">": "textgreater", "|": "textbar", "…": "dots", "•": "textbullet", "†": "dag"},
    **{"–": "textendash", "—": "textemdash", "°": "textdegree", "©": "copyright", "‰": "textperthousand"},
    **{"‘": "textquoteleft", "’": "textquoteright", "“": "textquotedblleft", "”": "textquotedblright"},
    **{"£": "pounds", "€": "texteuro", "¥": "textyen", "¢": "textcent"},
    **{"¿": "textquestiondown", "¡": "textexclamdown"},
}
# The default font encoding lacks these, so they are borrowed from T1, which LaTeX always loads.
_T1 = {"ð": "dh", "Ð": "DH", "þ": "th", "Þ": "TH", "đ": "dj", "Đ": "DJ"}
_T1 |= {'"': "textquotedbl", "«": "guillemotleft", "»": "guillemotright"}
_CHARACTERS = {
    **{chr(code): chr(code) for code in range(32, 127)},
    **{c: "\\" + c for c in "&%$#_{}"},
    **{c: f"{{{c}}}" for c in "[]*"},  # or they are read as arguments of the command before
    **{c: rf"\ensuremath{{{{\{name}}}}}" for c, name in _MATH.items()},
    **{c: rf"\{name}{{}}" for c, name in _COMMANDS.items()},
    **{c: rf"\UseTextSymbol{{T1}}{{\{name}}}" for c, name in _T1.items()},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο⁄", "ABEZHIKMNOPTXo/", strict=True)),
    "−": "$-$",
    "′": "$'$",
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0326\u0327\u0328",
        [*"`'^~=u.\"rHvdcc", r"UseTextAccent{T1}{\k}"],
        strict=True,
    )
)
_MATH_ACCENTS = {"\u0302": "hat", "\u0303": "tilde", "\u0304": "bar"}
_SCRIPTS = {"<super>": "textsuperscript", "<sub>": "textsubscript"}
_LETTER_WITH_ACCENTS = re.compile(".[\u0300-\u036f]{0,3}")
_LIGATURE = re.compile(r"([-,'])(?=\1)")


def _letter(letter: str) -> str | None:
    if letter in _CHARACTERS:
        return _CHARACTERS[letter]
    parts = _LETTER_WITH_ACCENTS.findall(unicodedata.normalize("NFKD", letter))
    if not all(part[0] in _CHARACTERS and set(part[1:]) <= _ACCENTS.keys() for part in parts):
        return None
    written = ""
    for base, *accents in parts:
        accented = _CHARACTERS[base]
        for accent in accents:
            if base in _MATH and accent in _MATH_ACCENTS:
                accented = rf"\ensuremath{{\{_MATH_ACCENTS[accent]}{{{accented}}}}}"
            else:
                accented = rf"\{_ACCENTS[accent]}{{{accented}}}"
        written += accented
    script = _SCRIPTS.get(unicodedata.decomposition(letter[0]).partition(" ")[0])
    return rf"\{script}{{{written}}}" if script else written


def spelt(text: str) -> str:
    """Clean text in which each character that pdflatex has no glyph for is named, as in [U+4E2D]."""
    return _LETTER_WITH_ACCENTS.sub(
        lambda m: m[0] if _letter(m[0]) else "".join(f"[U+{ord(c):04X}]" for c in m[0]), clean(text)
    )


def tex(text: str) -> str:
    written = _LETTER_WITH_ACCENTS.sub(lambda m: _letter(m[0]) or "", spelt(text))
    return _LIGATURE.sub(r"\1{}", written).replace("{]}{[}U+", r"{]}\allowbreak{[}U+")


def tex_lines(text: str, align: str, baseline: str = "c") -> str:
    """Text that may hold line breaks, stacked in one box."""
    lines = [tex(line) for line in text.split("\n")]
    if len(lines) == 1:
        return lines[0]
    stacked = r"\\".join(lines)
    return rf"\begin{{tabular}}[{baseline}]{{@{{}}{align[0]}@{{}}}}{stacked}\end{{tabular}}"
