"""How `decide` is put to a newcomer."""

from likelier.core.forms import Form, Sample

FORM = Form(
    "What does this Bayes factor tell me to do?",
    "A Bayes factor, from a paper or another program.",
    icon="target",
    for_specialists=True,
    samples=[Sample("Weak evidence, high stakes", {"bayes_factor": 2.9, "loss": [4, 1]})],
    first=["prior_odds", "loss"],
)
