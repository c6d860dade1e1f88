"""How `compare` is put to a newcomer."""

from likelier.analyses.glossary import FOUR_COUNTS
from likelier.core.forms import Form, Sample

FORM = Form(
    "Did the treatment work in my trial?",
    "The events and patients in each arm, or a row for each patient.",
    icon="curves",
    samples=[
        Sample(
            "Oximetry in preterm infants",
            {"data": "252/304", "control_counts": "238/303", "event_is": "good"},
        ),
        Sample("Eleven outcomes", {"data": "cosgod3.csv"}),
    ],
    first=["event_is", "threshold", "prior_effect", "test"],
    layouts={
        "One patient": ["response", "arm"],
        "One arm’s counts": ["events", "n", "arm", "outcome"],
        "Both arms’ counts": [*FOUR_COUNTS, "outcome"],
    },
    counts={"data": "Treatment", "control_counts": "Control"},
    tables={
        "data": [
            "Outcome",
            "Treatment events",
            "Treatment total",
            "Control events",
            "Control total",
        ]
    },
)
