"""A question for a class, in which each student's word gives them data and a true effect of their own."""

import unicodedata
from dataclasses import dataclass

import numpy as np

from orthofit.errors import NotEstimableError, SettingError
from orthofit.inference.displays import Entry, forest
from orthofit.lab.design import Design
from orthofit.lab.experiment import Experiment
from orthofit.lab.world import SimulatedData, World
from orthofit.options import options_of
from orthofit.render.chart import Rule
from orthofit.render.numbers import typeset
from orthofit.report.exhibit import Exhibit
from orthofit.work import Work

LONGEST_QUESTION, LONGEST_WORD = 2000, 60
_EFFECTS = range(30, 251)
"""In hundredths, with either sign: large enough to find, and too many to guess."""


def plain_word(word: str) -> str:
    """The word as it counts: case, spacing and the way in which a keyboard makes accents do not."""
    plain = " ".join(unicodedata.normalize("NFKC", word).casefold().split())
    if not 0 < len(plain) <= LONGEST_WORD:
        raise SettingError(f"Type a word of your own, such as your name, of at most {LONGEST_WORD} characters.")
    return plain


@dataclass(frozen=True)
class Exercise:
    """A design and a question. A student's word decides the seed and the true effect.

    Parameters
    ----------
    design : World
        The simulated world. Its own `effect` is not used.
    question : str
        What the students are asked. Another question gives the same word other data.

    Examples
    --------
    >>> exercise = Exercise(Design(n=100), "What is the effect of d on y?")
    >>> exercise.truth("Heron") == exercise.truth(" heron ")
    True
    """

    design: World
    question: str

    def __post_init__(self) -> None:
        question = "\n".join(self.question.strip().splitlines())
        if not 0 < len(question) <= LONGEST_QUESTION:
            raise SettingError(f"An exercise needs a question, of at most {LONGEST_QUESTION:,} characters.")
        object.__setattr__(self, "question", question)
        object.__setattr__(self, "design", self.design.changed(effect=1.0))

    def seed(self, word: str) -> int:
        """The seed of one student's data.

        Parameters
        ----------
        word : str
            The student's word.

        Returns
        -------
        int
        """
        # Options at their defaults are left out, so that adding one to a design changes nobody's data.
        options = options_of(type(self.design))
        values = {name: getattr(self.design, name) for name in sorted(options)}
        chosen = [f"{name}={value:g}" for name, value in values.items() if value != options[name].default]
        text = "\n".join([self.design.key, *chosen, self.question, plain_word(word)])
        return int(np.random.SeedSequence(list(map(ord, text))).generate_state(1)[0])

    def truth(self, word: str) -> float:
        """The average effect in one student's data; with staggered adoption, that on the treated.

        Parameters
        ----------
        word : str
            The student's word.

        Returns
        -------
        float
        """
        rest, is_negative = divmod(self.seed(word), 2)
        return _EFFECTS[rest % len(_EFFECTS)] / (-100 if is_negative else 100)

    def world(self, word: str) -> World:
        """The design with one student's true effect.

        Parameters
        ----------
        word : str
            The student's word.

        Returns
        -------
        World
        """
        return self.design.changed(effect=self.truth(word))

    def draw(self, word: str) -> SimulatedData:
        """One student's data. `to_csv(blind=True)` is the file that they get.

        Parameters
        ----------
        word : str
            The student's word.

        Returns
        -------
        SimulatedData
        """
        return self.world(word).draw(self.seed(word))


def review(exercise: Exercise, word: str, answer: float) -> Work[Exhibit]:
    """A student's answer beside the truth, and what several estimators make of the same data."""
    design = exercise.world(word)
    experiment, entries, refused = Experiment(design, _reviewed(design), "auto"), [], []
    for key, attempt in zip(experiment.methods, experiment.attempts(exercise.seed(word), 0), strict=True):
        try:
            entries.append(Entry(experiment.label(key), (yield from attempt)))
        except NotEstimableError:
            refused.append(experiment.label(key))
    missed = [each.label for each in entries if not each.estimates.ci_lower <= design.effect <= each.estimates.ci_upper]
    sentences = [
        "Each line is one way to analyse your data, with its 95% interval.",
        f"These miss the truth: {'; '.join(missed)}." if missed else "Every interval holds the truth.",
        "Even a sound method misses in one data set out of twenty.",
    ]
    if refused:
        sentences.append(f"These were refused: {'; '.join(refused)}.")
    truth = Rule(
        "x", design.effect, dashed=False, role="ink", label=f"The truth, {typeset(format(design.effect, 'g'))}"
    )
    rules = truth, Rule("x", answer, role="secondary", label=f"Your answer, {typeset(format(answer, 'g'))}")
    charts = [forest("Estimates from your data", "Effect of d on y", entries, rules, null=False)] if entries else []
    return Exhibit("What the data could have told you", " ".join(sentences), tuple(charts))


def _reviewed(design: World) -> tuple[str, ...]:
    if not isinstance(design, Design):
        return design.usual_methods
    further = {"ate": design.binary, "oracle": design.hidden}
    return "unadjusted", "ols", "dml", *(key for key, applies in further.items() if applies)
