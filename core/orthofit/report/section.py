"""What it takes to make one exhibit of a result."""

from collections.abc import Callable
from dataclasses import dataclass

from orthofit.postestimation.study_fit import StudyFit
from orthofit.report.exhibit import Exhibit
from orthofit.spec.specification import Specification
from orthofit.work import Work


@dataclass(frozen=True)
class Section:
    """One exhibit of a result."""

    chapter: str
    title: str
    make: Callable[[StudyFit, int], Exhibit | Work[Exhibit]]
    """Makes the exhibit, given the fit and the place of the parameter in focus."""
    needs: Callable[[StudyFit], object] = lambda _: True
    """Gives a true value for a fit that can have this section."""
    options: tuple[str, ...] = ()
    """The options that ask for it, and stand beside it in the page. The first must apply to the fit's model."""
    optional: bool = False
    """Whether it is made only when asked for."""
    printed: bool = True
    """For a model's own section, whether the command prints it without `--show`."""

    def suits(self, result: StudyFit) -> bool:
        return bool(self.needs(result)) and all(map(result.spec.applies, self.options[:1]))

    def asked_for(self, spec: Specification) -> bool:
        return any(spec.is_set(name) for name in self.options)
