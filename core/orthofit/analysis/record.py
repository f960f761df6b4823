"""What a saved analysis remembers of its result, so that a replay can say whether it gave the same."""

from dataclasses import dataclass

import numpy as np

from orthofit.inference.estimates import Estimates
from orthofit.postestimation.outcomes import OutcomeFamily
from orthofit.postestimation.study_fit import Replay
from orthofit.render.numbers import readable
from orthofit.version import __version__

_TOLERANCE = 1e-6
"""In standard errors: above what processors and browsers differ by, and below anything that a table shows."""


@dataclass(frozen=True)
class Record:
    """What a result was when its analysis was saved.

    Attributes
    ----------
    version : str
        The release that made it.
    estimates, standard_errors : tuple of float
        One for each parameter.
    """

    version: str
    estimates: tuple[float, ...]
    standard_errors: tuple[float, ...]

    @classmethod
    def of(cls, found: Estimates | OutcomeFamily) -> "Record":
        """The record of estimates that this release made.

        Parameters
        ----------
        found : Estimates
            Those of a result.

        Returns
        -------
        Record
        """
        return cls(__version__, tuple(found.theta.tolist()), tuple(found.se.tolist()))

    def replay(self, found: Estimates | OutcomeFamily) -> Replay:
        """Compare new estimates with these.

        Parameters
        ----------
        found : Estimates
            Those of the replay.

        Returns
        -------
        Replay
            Whether they are the same, with a sentence.
        """
        saved, now = np.array(self.estimates + self.standard_errors), np.append(found.theta, found.se)
        if saved.shape == now.shape and np.allclose(saved, now, 1e-9, _TOLERANCE * np.tile(found.se, 2)):
            return Replay(True, self.version, f"This reproduces the result saved by Orthofit {self.version}.")
        pairs = zip(self.estimates[:4], self.standard_errors, strict=False)
        old = ", ".join(f"{readable(theta, 6)} (standard error {readable(se, 6)})" for theta, se in pairs)
        return Replay(
            False, self.version, f"This does not reproduce the result saved by Orthofit {self.version}: {old}."
        )
