"""One call from a table to a result."""

from typing import TYPE_CHECKING, Any

from orthofit.analysis.idle_words import check_against_table, check_focus, check_follow_ups
from orthofit.analysis.keywords import analysis_from_keywords, in_keywords
from orthofit.analysis.running import result_of
from orthofit.arrays import Data, Names
from orthofit.data.reading import table_of
from orthofit.errors import OrthofitError, reworded
from orthofit.result import DMLResult
from orthofit.sections import asked_follow_ups
from orthofit.work import Progress, complete, ignore

if TYPE_CHECKING:
    from concurrent.futures import Executor


def estimate(
    data: Data,
    outcome: Names,
    treatment: Names | None = None,
    controls: Names = (),
    *,
    progress: Progress | None = None,
    executor: "Executor | None" = None,
    **options: Any,
) -> DMLResult:
    """Estimate the effect of a treatment on an outcome, from the columns of a table.

    It does what the command `orthofit fit` does, and gives the same numbers. Rows with a gap in a column that is used
    are dropped and counted. Row-level values, such as `residuals_y`, have NaN there, so that they line up with `data`.

    Parameters
    ----------
    data : DataFrame, dict, str or Path
        A pandas or Polars frame, a mapping of columns, or the path of a CSV, Excel, Stata, SPSS or Parquet file.
    outcome : str or list of str
        The column that might be affected. Several get an estimate each.
    treatment : str or list of str
        The column that might affect it. Several are estimated jointly.
    controls : str or list of str, optional
        The columns that could affect both. Text and categories become indicators.
    progress : callable, optional
        Told the share of the current stage that is done, and the stage's label.
    executor : concurrent.futures.Executor, optional
        Shares the fits among its workers, without changing the result.
    **options
        The command's flags, written with underscores: further columns (`instrument`, `cluster`, `weights`, `unit`,
        `time`, `fixed_effects`, `blocks`), the method (`model`, `estimand`, `learner`, `folds`, `repeats`, `seed`,
        `level`), steps (`filter`, `derive`, `reference`) and follow-ups for the summary to show (`subgroups`,
        `placebo`). A learner may also be a list to stack, or anything with `fit` and `predict`.

    Returns
    -------
    DMLResult
        The estimates, with their intervals, findings, tables, plots and follow-ups.

    Raises
    ------
    SettingError
        If an option is unknown, is out of range, or would have no effect.
    DataError, NotEstimableError
        If the data cannot be used, or cannot answer the question. The message gives the keywords of any remedies.

    Examples
    --------
    >>> import numpy as np
    >>> age, noise, luck = np.random.default_rng(0).normal(size=(3, 2000))
    >>> trained = age + luck > 0
    >>> people = {"wage": 2 * trained + age + noise, "trained": trained, "age": age}
    >>> round(estimate(people, "wage", "trained", ["age"], learner="ols", level=0.9).theta)
    2
    """
    analysis = None
    try:
        analysis = analysis_from_keywords({"outcome": outcome, "treatment": treatment, "controls": controls} | options)
        table = table_of(data, analysis.read, progress or ignore)
        check_against_table(analysis, table)
        fit = complete(result_of(analysis, table), executor, progress)
        check_focus(fit)
        check_follow_ups(fit)
        # The fit keeps what these work out, and any refusal of theirs comes now and not when the result is printed.
        complete(asked_follow_ups(fit), executor, progress)
    except OrthofitError as refusal:
        raise reworded(refusal, in_keywords(refusal, analysis)) from None
    return DMLResult(fit)
