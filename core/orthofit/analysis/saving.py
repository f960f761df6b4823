"""An analysis as versioned JSON, and as the fragment of a link. Both are read as untrusted input."""

import base64
import json
import math
import zlib
from dataclasses import MISSING, asdict, fields, is_dataclass, replace
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from orthofit.analysis.plan import STATED, Analysis
from orthofit.data.roles import Roles, model_roles
from orthofit.errors import SettingError, quoted
from orthofit.spec.specification import DEFAULT, all_options

FORMAT = 3
MOST_BYTES = 2_000_000
_MARK = "orthofit_analysis"


def to_json(analysis: Analysis, indent: int | None = 2) -> str:
    """The analysis as text. Defaults are written too, so that a later change of default cannot change it.

    Parameters
    ----------
    analysis : Analysis
        What to save.
    indent : int or None, default 2
        As for `json.dumps`.

    Returns
    -------
    str
    """
    roles = asdict(analysis.roles)
    roles.update(roles.pop("of_models"))
    saved = {_MARK: FORMAT, **vars(analysis), "roles": roles, "spec": analysis.spec.parts()}
    return json.dumps(saved, indent=indent, allow_nan=False, default=asdict)


def from_json(text: str | bytes) -> Analysis:
    """Open a saved analysis, of this format or an earlier one.

    Parameters
    ----------
    text : str or bytes
        As `to_json` wrote it.

    Returns
    -------
    Analysis
    """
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
    options = _options(saved)
    saved.setdefault("stated", [*STATED])
    analysis = _typed(saved, Analysis, "analysis")
    if version == 1:
        analysis, options = _from_format_1(analysis, options, saved.get("preparation", {}))
    if version <= 2:
        analysis, options = _from_format_2(analysis, options)
    options.setdefault("conventions", _conventions_meant(analysis.roles, options))
    # Options that do not apply were never in force, and format 1 holds such ones.
    return replace(analysis, spec=analysis.spec.changed(**options | {"lenient": True}))


def _options(saved: dict[str, Any]) -> dict[str, Any]:
    """Take the specification's options out of the saved values. In format 1 they are not nested."""
    parts = saved.pop("spec", {})
    if not isinstance(parts, dict) or not all(isinstance(part, dict) for part in parts.values()):
        raise SettingError("The saved analysis is damaged: its specification is not a set of options.")
    options = {name: saved.pop(name) for name in [*saved] if name in all_options()}
    options |= {name: value for part in parts.values() for name, value in part.items()}
    return json.loads(json.dumps(options, ensure_ascii=False).encode(errors="replace"))


def _from_format_1(old: Analysis, options: dict[str, Any], steps: dict[str, Any]) -> tuple[Analysis, dict[str, Any]]:
    """Spell out what the defaults of format 1 meant, so that its numbers replay."""
    options = {"model": "plr", "n_repeats": 1} | options
    default = DEFAULT.changed(model=options["model"]).model
    usual = "cluster" if old.roles.cluster is not None else "hc0" if default.cross_fitted else "hc1"
    preparation = replace(old.preparation, pool_below=steps.get("pool_below", 5), two_values="levels")
    if options.get("vcov") == "newey_west" and options.get("split", "auto") == "auto":
        options["split"] = "blocks"
    return replace(old, preparation=preparation), options | {"vcov": options.get("vcov") or usual}


def _from_format_2(old: Analysis, options: dict[str, Any]) -> tuple[Analysis, dict[str, Any]]:
    """Spell out what format 2 meant. Its analyses count as having answered the questions that are now asked."""
    meant: dict[str, Any] = {"changing_controls": "base", "accept_poor_overlap": options.get("clip", 0.01) != 0.01}
    meant |= {"as_stated": True, "repeated_rows": "keep"}
    if old.roles.fixed_effects:
        meant["effects"] = "named"
    if options.get("design") == "series" or options.get("model") == "lp":
        meant["past"] = "ignore"
    if options.get("design") == "series" and old.roles.time is None:
        meant |= {"design": "rows", "vcov": options.get("vcov") or (None if old.roles.cluster else "newey_west")}
    preparation = replace(old.preparation, references_by="codes", suspected_codes="warn")
    return replace(old, preparation=preparation), options | meant


def _conventions_meant(roles: Roles, options: dict[str, Any]) -> str:
    """Choose the conventions of an analysis that was saved before they were an option.

    Any covariance but the jackknife then implied those of other packages. They are set only where they can matter.
    """
    is_att = options.get("estimand") == "att"
    is_series = options.get("design") == "series" and roles.cluster is None and roles.second_cluster is None
    vcov = options.get("vcov") or ("newey_west" if is_att and is_series else "jackknife")
    varies = any(options.get(name) for name in ("subgroups", "modifiers", "curve"))
    matters = is_att or varies or options.get("model") == "did"
    return "peers" if matters and vcov != "jackknife" else "orthofit"


def to_link(analysis: Analysis) -> str:
    """Write an analysis as text for a link. Links end up in histories and chats, so the estimates are left out."""
    return packed(to_json(replace(analysis, record=None), None))


def from_link(text: str) -> Analysis:
    return from_json(unpacked(text))


def packed(text: str) -> str:
    return base64.urlsafe_b64encode(zlib.compress(text.encode(), 9)).decode().rstrip("=")


def unpacked(text: str) -> bytes:
    damaged = SettingError("This link is damaged or cut short. Ask for it again, and copy the whole address.")
    unpacker = zlib.decompressobj()
    try:
        content = unpacker.decompress(base64.urlsafe_b64decode(text + "=="), MOST_BYTES)
    except (ValueError, zlib.error):
        raise damaged from None
    if not unpacker.eof:
        raise damaged
    return content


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
    if hint is float and type(value) is float and not math.isfinite(value):
        value = None
    if type(value) is hint or (hint is float and type(value) is int and abs(value) < 1e308):
        return hint(value)
    raise SettingError(f"The saved analysis is damaged: {path} cannot be {json.dumps(value)[:60]}.")


def _record(values: dict[str, Any], kind: Any, path: str) -> Any:
    hints = get_type_hints(kind)
    if kind is Roles:  # A model's roles are saved by name, like the rest.
        del hints["of_models"]
        hints |= {name: tuple[str, ...] if role.is_list else str | None for name, role in model_roles().items()}
    if unknown := [name[:40] for name in values if name not in hints]:
        raise SettingError(f"The saved analysis has settings that this version does not know: {quoted(unknown)}.")
    if lacking := [each.name for each in fields(kind) if each.default is MISSING and each.name not in values]:
        raise SettingError(f"The saved analysis is damaged: {path} lacks {quoted(lacking)}.")
    return kind(**{name: _typed(value, hints[name], f"{path}.{name}") for name, value in values.items()})
