"""What is offered for confidential data names nothing that only a few people have."""

import numpy as np
import pandas as pd
import pytest

from orthofit.analysis import Analysis, ColumnType, Preparation, ReadOptions, Roles, read_path, to_json
from orthofit.analysis.document import report_of
from orthofit.analysis.running import result_of, stamped
from orthofit.render.formats import DOCUMENT_FORMATS
from orthofit.work import complete
from synthetic import two_arms

SECRETS = ("Aagenaes", "Huntington", "Muker", "someone", "declined", "leprosy")
CONTROLS = ("diagnosis", "town", "email", "age", "leprosy")


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    (y, d, x), row = two_arms(n=300), np.arange(300)
    diagnosis, age = (
        np.resize(["asthma", "diabetes", "gout"], 300).astype(object),
        (40 + 8 * x[:, 0]).round().astype(object),
    )
    diagnosis[[5, 9, 10]], age[20] = ("Aagenaes", "Huntington", "Huntington"), "declined"
    columns = {"cost": y, "treated": d, "diagnosis": diagnosis, "age": age, "leprosy": (row == 3) * 1}
    columns |= {"town": np.where(row == 8, "Muker", np.where(x[:, 1] > 0, "York", "Hull"))}
    path = tmp_path_factory.mktemp("clinic") / "clinic.csv"
    pd.DataFrame(columns | {"email": [f"someone{at // 3}@example.org" for at in row]}).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("pool_below", [0, 5])
@pytest.mark.parametrize("controls", [CONTROLS, CONTROLS[:2] + CONTROLS[3:]], ids=["with email", "without"])
def test_no_format_of_the_report_names_a_rare_level_or_cell(clinic, controls, pool_below):
    read, steps = ReadOptions(types=(ColumnType("age", "number"),)), Preparation(pool_below=pool_below)
    analysis = Analysis(
        Roles("cost", ("treated",), controls), read, steps, learner="lasso", subgroups="town", modifiers=("diagnosis",)
    )
    table = read_path(clinic, read)
    study = complete(result_of(analysis, table))
    for form in DOCUMENT_FORMATS.values():
        text = form.render(complete(report_of(study)))
        assert "diagnosis" in text
        assert not [secret for secret in SECRETS if secret in text]
    assert "declined" in DOCUMENT_FORMATS["html"].render(complete(report_of(study, row_level=True)))
    assert not [secret for secret in SECRETS[:-1] if secret in to_json(stamped(analysis, table))]
