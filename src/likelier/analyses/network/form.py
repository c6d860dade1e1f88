"""How `network` is put to a newcomer."""

from likelier.core.forms import Form, Sample

FORM = Form(
    "Which of many treatments is best?",
    "A row for each arm of each study, or a table made for WinBUGS, netmeta or MetaInsight.",
    icon="network",
    samples=[
        Sample(
            "Help to stop smoking",
            {"data": "smoking.csv", "event_is": "good", "inconsistency": True},
        ),
        Sample("Drugs for Parkinson's disease", {"data": "parkinsons.csv", "better": "lower"}),
    ],
    first=["event_is", "better", "reference", "model", "inconsistency", "baseline_risk"],
    labels={"data": "The studies", "arm": "Treatment"},
    layouts={
        "One arm’s counts": ["events", "n", "arm", "study"],
        "One arm’s mean": ["mean", "sd", "n", "arm", "study"],
        "One arm’s estimate": ["estimate", "se", "arm", "study"],
    },
    tables={"data": ["Study", "Treatment", "Events", "Total"]},
)
