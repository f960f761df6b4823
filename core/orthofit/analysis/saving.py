"""An analysis as versioned JSON, and as the fragment of a link. Both are read as untrusted input."""

import base64
import json
import zlib
from dataclasses import MISSING, asdict, fields, is_dataclass, replace
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from orthofit.analysis.specification import Analysis
from orthofit.errors import SettingError, quoted

FORMAT = 2
MOST_BYTES = 2_000_000
_MARK = "orthofit_analysis"


def to_json(analysis: Analysis, indent: int | None = 2) -> str:
    """Defaults are written too, so that a later change of default cannot change a saved analysis."""
    return json.dumps({_MARK: FORMAT, **asdict(analysis)}, indent=indent, allow_nan=False)


def from_json(text: str | bytes) -> Analysis:
    if len(text) > MOST_BYTES:
        raise SettingError(f"This is not a saved analysis: those are under {MOST_BYTES // 10**6} MB.")
    try:
        saved = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise SettingError(f"This is not a saved analysis, or it is damaged: {error}.") from None
    version = saved.pop(_MARK, None) if isinstance(saved, dict) else None
    if type(version) is not int or version < 1:
        raise SettingError(f"This JSON is not a saved analysis: it has no '{_MARK}' format number.")
    if version > FORMAT:
        raise SettingError(
            f"This analysis was saved by a newer version of Orthofit (format {version}; this one reads up to "
            f"{FORMAT}). Update Orthofit to open it."
        )
    analysis = _typed(saved, Analysis, "analysis")
    return _from_format_1(analysis, saved) if version == 1 else analysis


def _from_format_1(analysis: Analysis, saved: dict[str, Any]) -> Analysis:
    """Spell out what that format's defaults meant, so that its numbers replay."""
    usual = "cluster" if analysis.roles.cluster is not None else "hc1" if analysis.model == "eplm" else "hc0"
    steps = replace(analysis.preparation, pool_below=saved.get("preparation", {}).get("pool_below", 5))
    return replace(analysis, preparation=steps, vcov=analysis.vcov or usual, n_repeats=analysis.n_repeats or 1)


def to_link(analysis: Analysis) -> str:
    """Text that is safe in an address."""
    return base64.urlsafe_b64encode(zlib.compress(to_json(analysis, None).encode(), 9)).decode().rstrip("=")


def from_link(text: str) -> Analysis:
    damaged = SettingError("This link is damaged or cut short. Ask for it again, and copy the whole address.")
    unpacker = zlib.decompressobj()
    try:
        unpacked = unpacker.decompress(base64.urlsafe_b64decode(text + "=="), MOST_BYTES)
    except (ValueError, zlib.error):
        raise damaged from None
    if not unpacker.eof:
        raise damaged
    return from_json(unpacked)


def _typed(value: Any, hint: Any, path: str) -> Any:
    """The JSON value as the annotated type."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return None if value is None else _typed(value, arguments[0], path)
    if origin is tuple and isinstance(value, list):
        return tuple(_typed(item, arguments[0], f"{path}[{place}]") for place, item in enumerate(value))
    if isinstance(hint, type) and is_dataclass(hint) and isinstance(value, dict):
        return _record(value, hint, path)
    if type(value) is str and (hint is str or (origin is Literal and value in arguments)):
        return value.encode(errors="replace").decode()
    if type(value) is hint or (hint is float and type(value) is int and abs(value) < 1e308):
        return hint(value)
    raise SettingError(f"The saved analysis is damaged: {path} cannot be {json.dumps(value)[:60]}.")


def _record(values: dict[str, Any], kind: Any, path: str) -> Any:
    hints = get_type_hints(kind)
    if unknown := [name[:40] for name in values if name not in hints]:
        raise SettingError(f"The saved analysis has settings that this version does not know: {quoted(unknown)}.")
    if lacking := [each.name for each in fields(kind) if each.default is MISSING and each.name not in values]:
        raise SettingError(f"The saved analysis is damaged: {path} lacks {quoted(lacking)}.")
    return kind(**{name: _typed(value, hints[name], f"{path}.{name}") for name, value in values.items()})
