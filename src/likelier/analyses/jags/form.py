"""How `run` is put to a newcomer."""

from likelier.core.forms import Form, Sample

FORM = Form(
    "What does my own model say?",
    "A model in the JAGS or BUGS language, and its data.",
    icon="code",
    for_specialists=True,
    samples=[Sample("Exposure and disease", {"model": "exposure.bug", "data": "exposure.csv"})],
    first=["data", "monitor"],
    labels={"model": "The model"},
    suggestions={"threshold": {}, "rope": {}},  # a model's own nodes are none of the usual scales
    texts={"model": "model.bug"},
)
