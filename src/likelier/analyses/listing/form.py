"""How `analyses` is put to a newcomer."""

from likelier.core.forms import Form, Sample

FORM = Form(
    "Which analyses are in this Cochrane review?",
    "An export from RevMan or the Cochrane Library.",
    for_specialists=True,
    samples=[Sample("After myocardial infarction", {"source": "infarction-data-rows.csv"})],
    labels={"source": "The review’s file"},
)
