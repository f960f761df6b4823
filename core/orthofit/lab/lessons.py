"""Presets of the lab, each with a prediction to make first. The tests hold every claim to its preset."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from orthofit.lab.design import Design
from orthofit.lab.experiment import Experiment
from orthofit.lab.further_designs import ClusteredDesign, PanelDesign, StaggeredDesign, TrialDesign


@dataclass(frozen=True)
class Lesson:
    """A question to predict, an experiment that answers it, and the explanation.

    Attributes
    ----------
    title, teaser : str
        What the list of lessons shows.
    setting, question : str
        The situation, and what to predict about it.
    choices : tuple of str
        The possible predictions.
    answer : int
        The place of the right one.
    explanation : tuple of str
        Paragraphs that are shown after the run.
    try_next : str
        A change that is worth trying, and what it shows.
    suggested : dict
        That change, as `Experiment.changed` takes it.
    experiment : Experiment
        What is run.
    closer_look : str
        A further figure: a key of `lesson_figures.LOOKS`.
    replications : int
        The number of data sets.
    """

    title: str
    teaser: str
    setting: str
    question: str
    choices: tuple[str, ...]
    answer: int
    explanation: tuple[str, ...]
    try_next: str
    suggested: Mapping[str, Any]
    experiment: Experiment
    closer_look: str = ""
    replications: int = 200


LESSONS = {
    "confounding": Lesson(
        "Confounding and partialling out",
        "Why a plain regression misleads.",
        "Three of ten controls raise both the treatment and the outcome. The true effect is 1.",
        "Regress the outcome on the treatment alone. Where will the estimates fall?",
        ("Around 1, but widely scattered", "Well above 1", "Well below 1"),
        1,
        (
            "Rows with more of the treatment would have had higher outcomes anyway, and the naive slope credits that "
            "to the treatment. More rows would only make the wrong answer more precise.",
            "Partialling out predicts both the treatment and the outcome from the controls, and regresses one residual "
            "on the other. With least squares on all rows, that is exactly OLS with controls. DML does the same with "
            "any learner.",
        ),
        "Set the overlap to 1, which makes it an experiment, and naive OLS recovers.",
        {"overlap": 1},
        Experiment(Design(controls=10), ("unadjusted", "ols", "dml")),
        "partialling",
    ),
    "regularisation": Lesson(
        "Regularisation bias",
        "Why one lasso is not enough, and two are.",
        "Three confounders hide among 40 controls. A lasso can find them, but it shrinks what it keeps.",
        "Fit one lasso of the outcome on the controls and an unpenalised treatment. How often will its 95% interval "
        "cover the truth?",
        ("About 95% of the time", "About 80% of the time", "Less than half the time"),
        2,
        (
            "The penalty shrinks the confounders' coefficients. The treatment is correlated with them and pays no "
            "penalty, so it picks up what they lose: the lasso's error passes straight into the estimate.",
            "DML uses the same lasso twice, for the outcome and for the treatment. Its score is orthogonal: only "
            "products of the lassos' errors reach the estimate, and a product of small errors is smaller still. Here "
            "that does the work even without cross-fitting, because a sparse lasso hardly overfits.",
        ),
        "Lower the overlap to 0.2. The one-equation lasso gets worse, and DML's small remaining bias starts to show.",
        {"overlap": 0.2},
        Experiment(Design(controls=40)),
    ),
    "overfitting": Lesson(
        "Overfitting and cross-fitting",
        "What a learner does to rows that it has seen.",
        "A random forest predicts the outcome, and least squares predicts the treatment. The score is orthogonal.",
        "Take residuals from the very rows that the learners were trained on. What happens to the estimates?",
        ("They are pulled towards zero", "They are pushed away from zero", "Nothing: the score is orthogonal"),
        0,
        (
            "The forest partly memorises each row's own outcome, and that includes the effect of the row's own "
            "treatment. Its residuals have lost some of the very signal that we are after, so the slope is too flat.",
            "Cross-fitting predicts each row from the other folds, so there is nothing to memorise. When both learners "
            "overfit alike, their errors can cancel, but that is luck; cross-fitting does not need it.",
        ),
        "Raise the sample size to 1,000. More rows are no cure: the forest memorises those too, and only the "
        "cross-fitted estimates close in on the truth.",
        {"n": 1000},
        Experiment(Design(n=400, controls=5, overlap=0.7), ("in_sample", "dml"), "forest", "ols"),
        "memorising",
        replications=100,
    ),
    "too-simple": Lesson(
        "A learner that is too simple",
        "What straight lines leave behind.",
        "Much of the confounding runs through a U-shape in x1. Every confounder is among the controls.",
        "DML with the lasso is orthogonal and cross-fitted. Will it beat OLS with controls?",
        ("Yes, it will be close to the truth", "It will remove about half of the bias", "No, it will be as biased"),
        2,
        (
            "A lasso on the raw controls draws straight lines. The U-shape stays in both residuals and confounds them. "
            "Orthogonality forgives small errors, not a pattern that the learner cannot draw at any sample size.",
            "DML with boosting learns the shape and removes nearly all of the bias. Both learners must be good: with "
            "this score, a wrong treatment model alone biases the estimate.",
        ),
        "Keep boosting for the outcome but give the treatment to the lasso, and DML falls below the truth.",
        {"treatment_learner": "lasso"},
        Experiment(
            Design(controls=5, confounding=0.6, curvature=0.6, overlap=0.6), ("ols", "dml_lasso", "dml"), "boosting"
        ),
        "leftovers",
        replications=100,
    ),
    "overlap": Lesson(
        "Poor overlap",
        "When there is nobody to compare with.",
        "The controls all but decide who is treated, so many rows have hardly any counterparts in the other arm. "
        "Everyone's effect is 1.",
        "Insist on the doubly robust ATE anyway. How will its 95% intervals do?",
        ("Wide, but they will cover 95% of the time", "Wide, and they will still miss too often", "Narrow and right"),
        1,
        (
            "The ATE needs both outcomes for every kind of row. Where one arm is nearly empty, the estimate rests on a "
            "few heavily weighted rows and on extrapolation, and the standard error understates the risk. That is why "
            "Orthofit refuses it here.",
            "The partially linear coefficient leans on rows that could have gone either way, and stays steadier. It "
            "answers a narrower question, which has the same answer only because the effect is constant.",
        ),
        "Raise the overlap to 0.8. The refusals all but stop, and the estimators agree.",
        {"overlap": 0.8},
        Experiment(Design(controls=5, overlap=0.1, binary=True), ("ate", "ate_forced", "dml")),
        "overlap",
    ),
    "cannot-fix": Lesson(
        "What DML cannot fix",
        "A hidden confounder, and a bad control.",
        "One confounder is missing from the data. Another column, recorded later, is a consequence of the outcome.",
        "Suppose you obtain the missing confounder, and add the later column too because it predicts so well. "
        "What of the estimate?",
        ("It is wrong", "It is right, and more precise", "It is right, but less precise"),
        0,
        (
            "DML adjusts for the controls that it is given. With a confounder missing, it is biased and its interval "
            "gives no sign of it. With the confounder seen, it recovers the truth.",
            "A control that the treatment or the outcome causes can absorb part of the effect. Prediction improves and "
            "the interval narrows, around the wrong number. Only knowledge of the subject can choose the controls.",
        ),
        "Raise the sample size to 5,000. Both biases stay, and the intervals close in on them.",
        {"n": 5000},
        Experiment(Design(controls=10, hidden=0.7), ("dml", "oracle", "bad_control")),
        "controls",
    ),
    "heterogeneity": Lesson(
        "Whose effect is it?",
        "The partially linear coefficient is not the ATE.",
        "About a quarter of the rows are treated, and those likeliest to be treated gain most. The average treatment "
        "effect (ATE) is 1.",
        "Both learners are good, and nothing is hidden. Where will the partially linear coefficient fall?",
        ("Around 1", "Above 1", "Below 1"),
        1,
        (
            "The partially linear coefficient weights each row's effect by the variance of its treatment given the "
            "controls, which is greatest where the chance of treatment is one half. Here those rows gain more than "
            "most. The coefficient hits its own target, but that target is not the ATE.",
            "For the ATE, use the interactive model. For each row's own effect, use a meta-learner or a causal forest, "
            "and expect more error than in an average. Here the effects lie on a straight line, which suits least "
            "squares and handicaps the forest.",
        ),
        "Set the heterogeneity to 0, and the two targets coincide.",
        {"heterogeneity": 0},
        Experiment(
            Design(n=1000, controls=5, overlap=0.8, heterogeneity=1.5, binary=True), ("dml", "ate"), "ols", "logit"
        ),
        "effects",
    ),
    "clusters": Lesson(
        "Rows that are not independent",
        "What clusters do to an interval.",
        "500 pupils attend 10 schools. Half of the noise in the treatment, and half of that in the outcome, is shared "
        "by a whole school. The true effect is 1.",
        "Analyse the pupils as 500 independent rows. How often will the 95% interval cover the truth?",
        ("About 95% of the time", "About 80% of the time", "Less than half the time"),
        2,
        (
            "The estimates are centred on the truth, but the interval is far too narrow. A school's pupils largely "
            "repeat one another, so these data are closer to 10 observations than to 500.",
            "The usual clustered errors allow for that, yet with only 10 schools they still miss too often: they come "
            "out too small, and are themselves uncertain. Leaving out each school in turn, with Student's t for the "
            "few that there are, brings coverage back near 95%. Orthofit does so once you name the clusters.",
        ),
        "Spread the same pupils over 50 clusters. The usual clustered errors all but catch up, and ignoring the "
        "clusters still fails.",
        {"clusters": 50},
        Experiment(ClusteredDesign(), learner="ols"),
        "clusters",
    ),
    "fixed-effects": Lesson(
        "Fixed effects",
        "What they remove, and what they leave.",
        "60 firms are followed for 5 years. Lasting traits that nobody measured drive both the treatment and the "
        "outcome. So do three controls that change every year, one in a U-shape. The true effect is 1.",
        "Give OLS the controls, and a fixed effect for every firm and every year. How much of its bias goes?",
        ("All of it", "Some of it", "None of it"),
        1,
        (
            "Fixed effects compare each firm with itself. That removes whatever stays the same in a firm, measured or "
            "not, so two-way OLS sheds the bias that the lasting traits gave pooled OLS.",
            "They do nothing about a confounder that changes within a firm. That is left to the controls, and a "
            "straight line misses the U-shape. DML keeps the fixed effects and lets a flexible learner draw the "
            "curve, which removes most of the rest.",
        ),
        "Set the shape of confounding to 0. Two-way OLS recovers, and pooled OLS does not.",
        {"curvature": 0},
        Experiment(PanelDesign(units=60, confounding=0.6, curvature=0.6), learner="flexible_lasso"),
        "within",
        replications=100,
    ),
    "staggered": Lesson(
        "Staggered adoption",
        "How two-way OLS gets the wrong sign.",
        "90 of 100 regions adopt a policy, in three waves. It helps every one of them in every year, and more as time "
        "goes on: by 1 on average. Without it, all would have moved in parallel.",
        "Regress the outcome on the policy, with a fixed effect for every region and every year. Where will the "
        "estimates fall?",
        ("Around 1", "Between 0 and 1", "Below 0"),
        2,
        (
            "Two-way OLS also compares regions that have just adopted with those that adopted earlier. The early ones "
            "are no fair comparison: their own effects are still growing, and that growth is subtracted. Their late "
            "years, in which the effects are largest, count with a negative weight.",
            "Comparing each wave only with regions that are not yet treated avoids this, and the average of those "
            "comparisons is on target. In the workbench, that is “A policy that began at some date”.",
        ),
        "Set the growth of the effect to 0. With a constant effect, two-way OLS is right, and more precise.",
        {"growth": 0},
        Experiment(StaggeredDesign()),
        "cohorts",
    ),
    "experiment": Lesson(
        "Controls in an experiment",
        "They buy precision, not identification.",
        "Half of 400 people are treated, by lot. Controls that were measured beforehand predict 80% of the variance of "
        "the outcome. The true effect is 1.",
        "Adjust for those controls, in place of taking the difference in means. What changes?",
        ("A bias goes away", "The estimates scatter less", "Nothing: the lot has balanced them"),
        1,
        (
            "The lot makes the difference in means right on average, so there is no bias to remove. But in any one "
            "draw the arms differ by chance. Controls that predict the outcome take much of that luck out: here they "
            "more than halve the scatter, as over four times the people would.",
            "That holds only for what was measured before the lot. A later measurement carries part of the effect, and "
            "adjusting for it brings a bias into a sound experiment.",
        ),
        "Set the hidden confounding to 0.5, so that an unseen trait sways the lot. With or without the controls the "
        "bias is the same, and they only narrow the interval around it.",
        {"hidden": 0.5},
        Experiment(TrialDesign(), learner="ols"),
        "precision",
    ),
}
