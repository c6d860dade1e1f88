"""How `plan` is put to a newcomer."""

from likelier.core.forms import Form, Sample

FORM = Form(
    "How many patients does my trial need?",
    "The risks that you expect; or, for a running trial, its counts so far.",
    icon="steps",
    samples=[
        Sample(
            "From 30% down to 20%",
            {"risk_control": 0.3, "risk_treatment": 0.2, "power": 0.8, "event_is": "bad"},
        )
    ],
    first=["risk_control", "risk_treatment", "power", "patients", "event_is", "treatment_so_far"],
    labels={"treatment_so_far": "If the trial is running: counts so far"},
    counts={"treatment_so_far": "Treatment", "control_so_far": "Control"},
)
