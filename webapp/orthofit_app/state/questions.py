"""Which models the chosen columns can answer."""

from orthofit.analysis.plan import Analysis
from orthofit.data.summary import ColumnSummary
from orthofit.models import MODELS
from orthofit.spec import model_for


def offered(analysis: Analysis, columns: dict[str, ColumnSummary]) -> tuple[str, ...]:
    # A filter can leave two of many levels; if it does not, the checks say so.
    filtered = {rule.column for rule in analysis.preparation.filters}
    levels = {
        name: 2 if column.two_values or name in filtered else (column.distinct or 0) * (column.kind == "category")
        for name, column in columns.items()
    }
    suited = tuple(key for key, model in MODELS.items() if model.suits(analysis.roles, levels))
    return suited or (model_for(analysis.roles.special),)
