"""How `batch` is put to a newcomer."""

from likelier.core.forms import Form, Sample

FORM = Form(
    "Can I run a whole review at once?",
    "An analysis file that lists the analyses, and the data that it names.",
    for_specialists=True,
    samples=[
        Sample(
            "After myocardial infarction",
            {"file": "review.toml"},
            ["streptokinase.csv", "blockers.csv", "magnesium.csv", "lidocaine.csv"],
        )
    ],
    labels={"file": "The analysis file"},
    texts={"file": "review.toml"},
    names_files=True,
)
