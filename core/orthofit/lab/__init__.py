"""The teaching lab: simulations with a known effect, run on the same engine as every estimate."""

from orthofit.lab.api import planted_test, simulate, step_through
from orthofit.lab.design import Design, SimulatedData
from orthofit.lab.experiment import Experiment
from orthofit.lab.lessons import LESSONS, Lesson
from orthofit.lab.methods import METHODS
from orthofit.lab.performance import Performance
from orthofit.lab.simulation import Simulation
from orthofit.lab.stepper import Walkthrough

__all__ = [
    "LESSONS",
    "METHODS",
    "Design",
    "Experiment",
    "Lesson",
    "Performance",
    "SimulatedData",
    "Simulation",
    "Walkthrough",
    "planted_test",
    "simulate",
    "step_through",
]
