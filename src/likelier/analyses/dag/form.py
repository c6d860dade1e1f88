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
    labels={
        "source": "The arrows, or a model",
        "adjust": "Exposure and outcome",
        "unobserved": "Not measured",
        "given": "Adjusted for already",
        "data": "A model’s data",
    },
    hints={
        "adjust": "The cause whose effect you want, and then what it may affect.",
        "given": "What you adjust for in any case, or what is known in the question below.",
        "unobserved": "What you cannot adjust for. Use commas for several.",
    },
    texts={"source": "graph.txt"},
)
