"""A clinician's words for the options, each of which means one thing wherever it applies.

A form uses these where it has them, and otherwise the option's own name.
"""

from likelier.core.measures import MEASUREMENTS, MEASURES
from likelier.core.options import Heading

_LABELS = {
    "event_is": "The event is",
    "better": "Better values are",
    "level": "Credible level",
    "threshold": "Chance of passing a threshold",
    "rope": "Range too small to matter",
    "measure": "Effect measure",
    "all_models": "Compare all the models",
    "small_studies": "Small-study effects",
    "leave_one_out": "Leave out each study",
    "cumulative": "Cumulative meta-analysis",
    "cumulative_by": "Cumulative, in order of",
    "where": "Only the rows where",
    "also_where": "Sensitivity analysis: rows where",
    "subgroup": "Subgroups",
    "test": "Bayes factor",
    "test_prior": "Prior for the Bayes factor",
    "alternative": "Effects under H1",
    "loss": "Losses",
    "sensitivity": "Try other priors",
    "case_control": "Case-control study",
    "prior_effect": "Prior on the effect",
    "prior_risk": "Prior on each risk",
    "prior_control": "Prior on the control risk",
    "prior_baseline": "Prior on the baseline",
    "prior_tau": "Prior on heterogeneity (τ)",
    "prior_sigma": "Prior on the spread of risks (σ)",
    "sigma": "Fixed spread of risks (σ)",
    "prior_slope": "Prior on the slopes",
    "prior_intercept": "Prior on the intercept",
    "prior_group": "Prior on the spread of groups",
    "prior_pet": "Prior on PET’s slope",
    "prior_peese": "Prior on PEESE’s slope",
    "design_treatment": "Belief about the treatment risk",
    "design_control": "Belief about the control risk",
    "design_effect": "Belief about the effect",
    "risk_treatment": "Expected risk with treatment",
    "risk_control": "Expected risk with control",
    "success": "Probability for success",
    "alpha": "False-positive rate",
    "futility_predictive": "Futility, by predictive probability",
    "crude": "Unadjusted ratios too",
    "predict": "Patients to predict for",
    "loo": "Cross-validation",
    "versus": "Rival model",
    "matched": "Matched sets",
    "inits": "Initial values",
    "monitor": "Nodes to report",
    "dic": "DIC",
    "burn_in": "Burn-in",
    "independent": "Are these independent?",
    "blanket": "Markov blanket",
    "local_markov": "Local Markov property",
    "non_descendants": "Non-descendants",
    "dot": "Graphviz text",
    "decimal": "Decimal mark",
    "missing": "Missing values",
    "missing_codes": "Codes for missing",
    "event": "Value that is the event",
    "non_event": "Values that are no event",
    "blank": "A blank response means",
    "repeats": "Repeated patients",
    "arm": "Column of arms",
    "control": "The control arm",
    "treatment": "The treatment arm",
    "analysis": "Analysis of the review",
    "n": "Total",
    "non_events": "Non-events",
    "sd": "Standard deviation",
    "se": "Standard error",
    "time": "Person-time",
    "o_minus_e": "O−E",
    "icc": "Intra-class correlation",
    "lower": "Lower limit",
    "upper": "Upper limit",
    "ci_level": "Confidence level",
    "estimate_is": "The estimates are",
    "label": "Rename",
    "x_range": "Horizontal axis",
    "y_range": "Vertical axis",
    "dpi": "Dots per inch",
    "figure": "The figure to adjust",
    "table": "Tables",
    "plot": "Main figure",
    "save_analysis": "Analysis file",
    "save_draws": "Draws",
    "coda": "Draws for coda",
    "under": "Your own priors, side by side",
    "shared_control": "A shared control arm is",
    "response": "Outcome (yes or no)",
    "outcome": "Names of outcomes",
    "reference": "Compare with",
    "prior_sensitivity": "Prior on sensitivity",
    "prior_specificity": "Prior on specificity",
    "prior_correlation": "Prior on their correlation",
    "prior_subgroup": "Prior on the spread of subgroups",
    "fill_baseline": "Keep patients with gaps at baseline",
    "c_statistic": "c-statistic",
    "looks": "Interim looks",
    "looks_at": "Patients at each look",
    "adapt": "Adaptation",
    "replicate": "Check against replicates",
    "evidence": "Marginal likelihood",
}
# Where an option's help, which is written for a list of flags, would not do beside its field.
HINTS = {
    "event_is": "With this, the answer can say which arm is better.",
    "better": "With this, the answer can say which arm is better.",
    "prior_effect": "What you believed before these data. Pick one, or type a range that you are "
    "95% sure of, or a distribution such as normal(0, 0.5), which is on a ratio’s logarithm.",
}
_CHOICES = {
    "event_is": {"good": "Good, as survival is", "bad": "Bad, as death is"},
    "measure": {key: measure.name.capitalize() for key, measure in MEASURES.items()},
    "model": {"random": "Random effects", "common": "Common effect"},
    "missing": {"stop": "Ask me", "drop": "Leave those rows out"},
    "repeats": {"stop": "Ask me", "independent": "Each row is a patient"},
    "blank": {"missing": "Not known", "no": "No event"},
    "method": {"auto": "Automatic", "nuts": "NUTS"},
    "style": {"revman": "RevMan"},
}
_CHOICES["estimate_is"] = {
    **{key: f"{name}s" for key, name in _CHOICES["measure"].items()},
    **{f"log-{key}": f"Log {measure.name}s" for key, measure in MEASURES.items()},
    "linear": "To be taken as they are",
}
HEADINGS = {"Options": "Further analyses", str(Heading.QUESTIONS): "Further questions"}

FOUR_COUNTS = ("events_treatment", "n_treatment", "events_control", "n_control")

# These options have a use only if the data are, or only if they are not, measurements.
FOR_MEASUREMENTS = {"better": True, "event_is": False}
MEASUREMENT_NAMES = [measure.name for measure in MEASUREMENTS.values()]

# Values to start from, by what they mean.
_ON_RISK = {"Uniform": "beta(1, 1)", "About 20%": "beta(4, 16)", "About 50%": "beta(10, 10)"}
_ON_EFFECT = {
    "Sceptical": "95% between 0.5 and 2",
    "Very sceptical": "95% between 0.8 and 1.25",
    "Open-minded": "95% between 0.1 and 10",
}
SUGGESTIONS = {
    "threshold": {
        "Benefit of 2 points": "benefit:rd:0.02",
        "Risk ratio of 0.8": "rr:0.8",
        "Odds ratio of 1.25": "or:1.25",
    },
    "rope": {"Odds ratio of 0.9 to 1.1": "or:0.9,1.1", "Within 2 points": "rd:-0.02,0.02"},
    "under": {
        "A sceptic": "Sceptic=95% between 0.8 and 1.25",
        "An open mind": "Open mind=95% between 0.1 and 10",
    },
    "prior_tau": {
        "Small": "halfnormal(0.2)",
        "Large": "halfnormal(1)",
        "As in reviews of mortality": "turner(mortality, drug-placebo)",
    },
    **dict.fromkeys(["prior_effect", "test_prior", "design_effect"], _ON_EFFECT),
    **dict.fromkeys(
        ["prior_risk", "prior_control", "design_treatment", "design_control"], _ON_RISK
    ),
}

# The kind of quantity that each prior is on, and what a sentence calls it.
PRIOR_SUBJECTS = {
    **dict.fromkeys(["prior_effect", "under"], ("effect", "the {}")),
    "test_prior": ("effect", "the {}, if there is an effect,"),
    "design_effect": ("effect", "the true {}"),
    "prior_slope": ("slope", "the {} for each unit"),
    "prior_risk": ("risk", "an arm’s risk"),
    **dict.fromkeys(["prior_control", "design_control"], ("risk", "the risk with control")),
    "design_treatment": ("risk", "the risk with treatment"),
    "prior_sensitivity": ("log odds", "the typical study’s sensitivity"),
    "prior_specificity": ("log odds", "the typical study’s specificity"),
    "prior_subgroup": ("spread", "the sd of the subgroups’ log ratios"),
    "prior_baseline": ("log odds", "the risk midway between the arms"),
    "prior_intercept": ("log odds", "an average patient’s risk"),
    "prior_tau": ("spread", "the sd across studies"),
    "prior_sigma": ("spread", "the sd of the studies’ risks"),
    "prior_group": ("spread", "the sd of the groups’ log odds"),
}


def label(option: str) -> str:
    if option in _LABELS:
        return _LABELS[option]
    quantity, _, arm = option.rpartition("_")
    if quantity and arm in ("treatment", "control"):
        return f"{arm.capitalize()} {label(quantity).lower()}"
    return option.replace("_", " ").capitalize()


def choice(option: str, value: str) -> str:
    """Any other value is the user's own, or a word that needs no other."""
    return _CHOICES.get(option, {}).get(value, value)
