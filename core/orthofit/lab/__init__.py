"""The teaching lab: simulations with a known effect, run on the same engine as every estimate."""

from orthofit.lab.api import planted_test, simulate, step_through
from orthofit.lab.design import Design
from orthofit.lab.exercise import Exercise
from orthofit.lab.experiment import Experiment
from orthofit.lab.further_designs import ClusteredDesign, PanelDesign, StaggeredDesign, TrialDesign
from orthofit.lab.lessons import LESSONS, Lesson
from orthofit.lab.methods import METHODS
from orthofit.lab.performance import Performance
from orthofit.lab.simulation import Simulation
from orthofit.lab.stepper import Walkthrough
from orthofit.lab.world import SimulatedData, World

__all__ = [
    "LESSONS",
    "METHODS",
    "ClusteredDesign",
    "Design",
    "Exercise",
    "Experiment",
    "Lesson",
    "PanelDesign",
    "Performance",
    "SimulatedData",
    "Simulation",
    "StaggeredDesign",
    "TrialDesign",
    "Walkthrough",
    "World",
    "planted_test",
    "simulate",
    "step_through",
]
