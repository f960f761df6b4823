"""What the table shows of its design, as the page is to say and draw it. The core does the reading."""

from dataclasses import replace

from orthofit.analysis.plan import Analysis
from orthofit.analysis.settling import DesignReading, read_design
from orthofit.data.options import PAGE_LIMITS
from orthofit.data.preparing import prepare
from orthofit.data.table import DataTable
from orthofit.errors import OrthofitError
from orthofit.render.chart import Chart
from orthofit.report.design_picture import design_picture
from orthofit_app.values import Seen


def seen_in(reading: DesignReading, table: DataTable) -> Seen | None:
    """None if there is nothing to confirm and nothing to ask."""
    if not (reading.adopted or reading.question):
        return None
    return Seen(reading.stated, reading.analysis, reading.adopted, reading.question, _picture(reading, table))


def _picture(reading: DesignReading, table: DataTable) -> Chart | None:
    """Of the design that is proposed, or that the first answer would bring. It needs no controls."""

    def structure(how: Analysis) -> object:
        return how.design, replace(how.roles, controls=())

    try:
        drawn = reading.stated.fixed(reading.question.answers[0]) if reading.question else reading.analysis
        if structure(drawn) == structure(reading.stated):
            return None
        # Rows that an answer would leave out are what the question is about, so they are drawn.
        steps = replace(drawn.preparation, filters=reading.analysis.preparation.filters)
        return design_picture(prepare(table, replace(drawn.roles, controls=()), steps, PAGE_LIMITS))
    except OrthofitError:
        return None  # The checks say what is amiss.


def settled(analysis: Analysis, table: DataTable) -> Analysis:
    """The analysis that Estimate would carry out. An open question is refused."""
    reading = read_design(analysis, table)
    reading.check_answered()
    return reading.analysis
