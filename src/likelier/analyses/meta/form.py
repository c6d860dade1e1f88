"""How `meta` is put to a newcomer."""

from likelier.analyses.glossary import FOUR_COUNTS
from likelier.core.forms import Form, Sample

FORM = Form(
    "What do several studies say together?",
    "A row for each study, or an export from RevMan or the Cochrane Library.",
    icon="forest",
    samples=[
        Sample("BCG vaccine", {"data": "bcg.csv", "event_is": "bad", "measure": "rr"}),
        Sample("Days in hospital after stroke", {"data": "stroke.csv", "better": "lower"}),
    ],
    first=["event_is", "better", "measure", "model", "subgroup", "covariates", "prior_effect"],
    labels={"data": "The studies", "covariates": "Meta-regression on"},
    hints={
        "measure": "The scale on which the studies are combined.",
        "model": "Random effects let the true effect differ between studies. Pooled and "
        "hierarchical compare the arms across studies, and not within each.",
        "covariates": "A column, such as dose or year, with which the effect may change.",
    },
    unstated={"model": "Random effects, or a review’s own choice"},
    layouts={
        "Both arms’ counts": [*FOUR_COUNTS, "study"],
        "One arm’s counts": ["events", "n", "arm", "study"],
        "One patient": ["response", "arm", "study"],
        "Both arms’ means": [
            *("mean_treatment", "sd_treatment", "n_treatment"),
            *("mean_control", "sd_control", "n_control", "study"),
        ],
        "Events and person-time": [
            *("time_treatment", "events_treatment", "time_control", "events_control", "study")
        ],
        "An estimate": ["estimate", "se", "lower", "upper", "study"],
        "O−E and variance": ["o_minus_e", "variance", "study"],
    },
    tables={
        "data": ["Study", "Treatment events", "Treatment total", "Control events", "Control total"]
    },
)
