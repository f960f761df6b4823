"""Reading the design from the table, and settling the analysis accordingly. Every way in with a table does this."""

from contextlib import suppress
from dataclasses import dataclass, replace

from orthofit.analysis.plan import Analysis
from orthofit.data.preparing import filtered
from orthofit.data.steps import OVER_TIME
from orthofit.data.table import DataTable
from orthofit.data.transforms import recoded, with_derived
from orthofit.errors import Finding, Fix, OpenQuestionError, OrthofitError, SettingError, reworded
from orthofit.models import import_from_each_folder
from orthofit.postestimation.study_fit import StudyFit
from orthofit.recognition import affected_controls, clusters, copies, nested_units, panel, series, totals  # noqa: F401
from orthofit.recognition.proposal import RULES, Proposal, Rule
from orthofit.recognition.scan import Scan
from orthofit.spec.specification import all_options, model_for

import_from_each_folder("recognition")


@dataclass(frozen=True)
class DesignReading:
    """What a table shows of how it came about, and what that makes of an analysis."""

    stated: Analysis
    """The analysis as the user gave it."""
    analysis: Analysis
    """The same with everything that was adopted."""
    adopted: tuple[Proposal, ...] = ()
    question: Proposal | None = None
    """What must be answered before there can be an estimate."""
    findings: tuple[Finding, ...] = ()
    """Warnings, where the table speaks against what the user stated."""
    checked: tuple[str, ...] = ()
    """Phrases for what was looked for and not found."""

    @property
    def fixes(self) -> tuple[Fix, ...]:
        """The changes that lead from the stated analysis to the settled one."""
        return tuple(each.answers[0] for each in self.adopted)

    def considering(self, proposal: Proposal) -> "DesignReading | None":
        """Adopt the proposal, or ask its question. None if the user has ruled it out."""
        fix = proposal.answers[0]
        try:
            changed = self.analysis.fixed(fix)
        except SettingError:
            return None
        if replace(changed, stated=self.analysis.stated, record=self.analysis.record) == self.analysis:
            return self
        if _overrules(self.stated, proposal, changed):
            return None
        if not proposal.question and (lost := _lost(self.analysis, changed, fix)):
            proposal = _asking_instead(proposal, self.analysis, lost)
        if proposal.question:
            answers = tuple(replace(each, after=self.fixes) for each in proposal.answers)
            return replace(self, question=replace(proposal, answers=answers))
        return replace(self, analysis=changed, adopted=(*self.adopted, proposal))

    def check_answered(self) -> None:
        """Raise the question, if there is one."""
        if self.question:
            seen = (each.seen for each in (*self.adopted, self.question))
            raise OpenQuestionError(" ".join([*seen, self.question.question]), self.question.answers)

    def explaining(self, refusal: OrthofitError) -> OrthofitError:
        """A refusal of the settled analysis, for a user who has not seen what was adopted. Its fixes keep that."""
        if not self.adopted:
            return refusal
        again = reworded(refusal, " ".join([*(each.seen for each in self.adopted), str(refusal)]))
        # A remedy that mends the rows may change what they show, so the design is then read afresh.
        afresh = self.analysis.preparation == self.stated.preparation
        own = (
            each if afresh and _only_mends_rows(each) else replace(each, after=(*self.fixes, *each.after))
            for each in refusal.fixes
        )
        offered = (*(fix for each in self.findings for fix in each.fixes), *own)
        again.fixes = tuple(each for at, each in enumerate(offered) if not self._repeats(each, offered[:at]))
        return again

    def _repeats(self, fix: Fix, earlier: tuple[Fix, ...]) -> bool:
        """Whether a remedy leads to the same analysis as an earlier one."""
        with suppress(SettingError):
            return any(self.stated.fixed(fix) == self.stated.fixed(each) for each in earlier)
        return False


def _only_mends_rows(fix: Fix) -> bool:
    paths = {path for path, _ in (*fix.settings, *fix.additions)}
    return bool(paths) and paths <= {"preparation.filters", "preparation.left_out", "preparation.codes"}


def read_design(analysis: Analysis, table: DataTable) -> DesignReading:
    """Try every rule on the table, and adopt what they find, up to the first question."""
    reading, scan = DesignReading(analysis, analysis), _scan_of(analysis, table)
    for rule in sorted(RULES, key=lambda each: each.stage):
        if scan is None or reading.question:
            break
        before, reading = reading.analysis, _after(rule, scan, reading)
        if reading.analysis is not before:
            scan = _scan_of(reading.analysis, table, scan)
    return reading


def _after(rule: Rule, scan: Scan, reading: DesignReading) -> DesignReading:
    is_found = False
    for proposal in rule.proposals(scan):
        is_found = True
        if considered := reading.considering(proposal):
            return considered
        reading = replace(reading, findings=reading.findings or proposal.warnings)
    is_absent = rule.looks_for and rule.applies(scan) and not is_found
    return replace(reading, checked=(*reading.checked, rule.looks_for)) if is_absent else reading


def _scan_of(analysis: Analysis, table: DataTable, earlier: Scan | None = None) -> Scan | None:
    """None if the analysis has too few rows, or cannot be carried out on this table at all."""
    roles, steps = analysis.roles, analysis.preparation
    with suppress(OrthofitError):
        if earlier and earlier.preparation == steps and not any(each.operation in OVER_TIME for each in steps.derived):
            scan = earlier.for_analysis(roles, analysis.spec)
        else:
            table = _with_derived(analysis, table)
            scan = Scan(table, roles, analysis.spec, steps, filtered(table, steps)[0])
        return scan if roles.treatments and scan.n >= 10 else None
    return None


def _with_derived(analysis: Analysis, table: DataTable) -> DataTable:
    """Lags cannot be made until the unit and the time are known. Until then, each column stands in for its lag."""
    steps = analysis.preparation
    if not steps.derived:
        return recoded(table, steps)
    with suppress(OrthofitError):
        return with_derived(table, steps, analysis.roles)
    same = (
        replace(each, operation="scale", value=1.0) if each.operation in OVER_TIME else each for each in steps.derived
    )
    return with_derived(table, replace(steps, derived=tuple(same)))


def _overrules(stated: Analysis, proposal: Proposal, changed: Analysis) -> bool:
    """Whether what the user has stated rules the proposal out."""
    if stated.as_stated or stated.record:
        return True
    if any(stated.spec.value(name) != changed.spec.value(name) for name in stated.stated):
        return True
    if proposal.code not in ("clusters", "copies"):
        return False
    if stated.says_rows_are_separate:
        return True
    if stated.roles.cluster:
        return stated.roles.cluster != changed.roles.cluster
    return proposal.code == "clusters" and stated.vcov not in (None, "jackknife", "cluster")


def _lost(before: Analysis, after: Analysis, fix: Fix) -> list[str]:
    """The user's choices, in the words of their labels, that a change would leave without effect."""
    spec, options = before.spec, all_options()
    changed = {path for path, _ in fix.settings}
    is_same_effect = spec.model.effect_name == after.spec.model.effect_name
    changed |= {"estimand"} if is_same_effect else set()
    lost = [
        f"the setting '{options[name].label}'"
        for name in spec.values
        if name not in ("model", *changed) and spec.is_set(name) and not after.spec.applies(name)
    ]
    if before.roles.fixed_effects and not after.roles.fixed_effects and "roles.fixed_effects" not in changed:
        lost.append("the fixed effects that were named")
    is_plain = before.model == model_for(before.roles.special, (), before.design)
    is_kept = is_plain or is_same_effect or before.model == after.model
    return lost or ([] if is_kept else [f"the {spec.model.effect_name}"])


def _asking_instead(proposal: Proposal, analysis: Analysis, lost: list[str]) -> Proposal:
    """Adopting the proposal would change the question, so the user decides."""
    fix, choices = proposal.answers[0], " or ".join(lost)
    risk = proposal.objection.risk.replace("As it was stated, the", "The") if proposal.objection else ""
    answers = (
        replace(fix, follows=f"{fix.follows} It does without {choices}."),
        Fix(f"Keep the {analysis.spec.model.title}", settings=(("model", analysis.model),), follows=risk),
    )
    return replace(proposal, answers=answers, question=f"That design has no place for {choices}. Which should stay?")


def as_fitted(analysis: Analysis, fit: StudyFit) -> Analysis:
    """The analysis with everything that a fit of it adopted from the table."""
    for fix in fit.sample.adopted:
        analysis = analysis.fixed(fix)
    return analysis
