"""How `logistic` is put to a newcomer."""

from likelier.core.forms import Form, Sample

FORM = Form(
    "What affects the outcome, allowing for other things?",
    "A row for each patient, with a yes/no outcome and what may predict it.",
    icon="slope",
    samples=[
        Sample(
            "Smoking and low birth weight",
            {"formula": "low ~ smoke + age + C(race)", "data": "birthwt.csv"},
        )
    ],
    first=["arm", "event_is", "crude"],
    labels={"data": "The patients", "arm": "Treatment or exposure", "formula": "The model"},
    hints={
        "formula": "Pick the columns, or type the model: the outcome, ~, and its predictors.",
        "arm": "Gives the risk with and without it, averaged over these patients.",
    },
    formula="formula",
)
