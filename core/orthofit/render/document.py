"""A report, described once for HTML, Typst and LaTeX. All its text is plain: there is no markup."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from orthofit.render.chart import Chart
from orthofit.render.table import Table


@dataclass(frozen=True)
class Heading:
    text: str
    level: Literal[1, 2] = 1


@dataclass(frozen=True)
class Paragraph:
    """A `lead` paragraph stands out, as the main result should."""

    text: str
    lead: bool = False


@dataclass(frozen=True)
class Bullets:
    items: tuple[str, ...]


@dataclass(frozen=True)
class References:
    """Full citations, set with a hanging indent."""

    items: tuple[str, ...]


Block: TypeAlias = Heading | Paragraph | Bullets | References | Table | Chart


@dataclass(frozen=True)
class Document:
    title: str
    blocks: tuple[Block, ...]
    subtitle: str = ""
