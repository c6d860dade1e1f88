"""How `script` is put to a newcomer."""

from likelier.core.forms import Form, Sample

FORM = Form(
    "Can I run my JAGS script?",
    "A JAGS command script, and the model, data and initial values that it names.",
    icon="code",
    for_specialists=True,
    samples=[
        Sample("Exposure and disease", {"file": "exposure.cmd"}, ["exposure.bug", "exposure.csv"])
    ],
    labels={"file": "The script"},
    texts={"file": "job.cmd"},
    names_files=True,
)
