"""Former names, until their last callers have moved."""

# ruff: noqa
from likelier.analyses.compare.arms import AnchoredArms, LinkedArms


def refit_of(linked, treatment_prior, control_prior):
    """How two independent arms take a prior on their effect, and the prior that goes with it."""
    if control_prior != treatment_prior:
        anchored = AnchoredArms(linked, control_prior)
        return anchored.refit, f"the prior {control_prior} on the control risk"
    return linked.refit, f"the prior {linked.prior_baseline} on the mean of the arms' log odds"
