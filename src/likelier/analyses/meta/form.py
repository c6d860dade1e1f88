"""How `meta` is put to a newcomer."""

from likelier.core.forms import Form, Sample

FORM = Form(
    "What do several studies say together?",
    "A row for each study, or an export from RevMan or the Cochrane Library.",
    icon="forest",
    samples=[
        Sample("BCG vaccine", {"data": "bcg.csv", "event_is": "bad", "measure": "rr"}),
        Sample("Days in hospital after stroke", {"data": "stroke.csv", "better": "lower"}),
    ],
    first=["event_is", "measure", "model", "subgroup", "prior_effect"],
    labels={"data": "The studies"},
    tables={
        "data": ["Study", "Treatment events", "Treatment total", "Control events", "Control total"]
    },
)
