"""How `graph` is put to a newcomer."""

from likelier.core.forms import Form, Sample

FORM = Form(
    "What should I adjust for?",
    "Arrows, such as Smoking -> Cancer, dagitty’s model code, or a JAGS model.",
    icon="arrows",
    samples=[
        Sample(
            "Coffee, smoking and cancer",
            {
                "source": "Smoking -> Coffee\nSmoking -> Cancer\nAge -> Smoking\nAge -> Cancer\n",
                "adjust": ["Coffee", "Cancer"],
            },
        )
    ],
    first=["adjust", "unobserved", "given", "independent"],
    labels={"source": "The arrows, or a model", "data": "A model’s data"},
    texts={"source": "graph.txt"},
)
