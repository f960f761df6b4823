"""What the stepper and the planted test ask of a person's own analysis."""

from orthofit.data.sample import Sample
from orthofit.errors import SettingError
from orthofit.spec.specification import Specification


def check_partialled(spec: Specification, sample: Sample, purpose: str) -> None:
    """Refuse an analysis whose confounding is not the controls' to remove."""
    if sample.instruments or spec.design.design == "policy":
        means = "an instrument" if sample.instruments else "parallel trends"
        raise SettingError(
            f"{purpose} is for models in which the controls account for the confounding, and this one relies on "
            f"{means}. Use another analysis."
        )
    if not sample.controls:
        raise SettingError(f"{purpose} needs at least one control. Add some to the analysis.")
