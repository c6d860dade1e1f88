"""How `graph` is put to a newcomer."""

from likelier.core.forms import Form, Sample

FORM = Form(
    "What depends on what?",
    "Arrows, such as Smoking -> Cancer, or a JAGS model.",
    icon="arrows",
    for_specialists=True,
    samples=[
        Sample(
            "Coffee, smoking and cancer",
            {
                "source": "Smoking -> Coffee\nSmoking -> Cancer\nAge -> Smoking\nAge -> Cancer\n",
                "independent": ["Coffee", "Cancer"],
            },
        )
    ],
    first=["independent", "given"],
    labels={"source": "The arrows, or a model", "data": "A model’s data"},
    texts={"source": "graph.txt"},
)
