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
    labels={
        "threshold": "Margin",
        "treatment_so_far": "If the trial is running: counts so far",
    },
    hints={
        "risk_control": "The share of control patients who will have the event: 0.3 for 30%.",
        "risk_treatment": "The same share if the treatment works. Use commas for several.",
        "power": "The chance that the trial succeeds if those risks are true, such as 0.8.",
        "patients": "Or give the number in both arms together, and find the power.",
    },
    suggestions={
        "power": {"80%": "0.8", "90%": "0.9"},
        "threshold": {"Non-inferior, within 5 points": "harm:rd:0.05"},
    },
    counts={"treatment_so_far": "Treatment", "control_so_far": "Control"},
)
