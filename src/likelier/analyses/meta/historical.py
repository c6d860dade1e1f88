"""The risk predicted for a new study, turned into a prior for that study's control arm."""

from likelier.analyses.meta.options import ModelOptions
from likelier.analyses.meta.synthesis import Synthesis
from likelier.analyses.questions.mixture_fits import HistoricalPrior, robust_betas
from likelier.core.errors import OptionError
from likelier.core.spelling import mention
from likelier.inference.hierarchical import new_study_marginal
from likelier.results.sections import Section

_ROUGH = 0.02  # a misfit that is worth a word


def historical_prior(found: Synthesis, vague_weight: float) -> HistoricalPrior:
    if found.measure.has_null or not found.has_spread:
        raise OptionError(
            f"a historical prior comes from single arms, under {mention('model', 'random')}"
        )
    vague_weight = ModelOptions.declared["vague_weight"].read(vague_weight)
    return robust_betas(new_study_marginal(found.posterior), vague_weight)


def historical_section(synthesis: Synthesis, vague_weight: float) -> Section:
    found = historical_prior(synthesis, vague_weight)
    worth = f"It is worth about {found.effective_sample_size:,.0f} patients."
    if vague_weight:
        worth += (
            f" Its uniform part ({100 * vague_weight:g}%) lets a new trial overrule these studies; "
            f"without that it would be worth {found.informative_sample_size:,.0f}."
        )
    if found.misfit > _ROUGH:
        worth += f" It follows the prediction only roughly, to a probability of {found.misfit:.2f}."
    return Section(
        title="As a prior for the control arm of a new trial",
        content=[mention("prior_control", found.prior), worth],
        values={"historical_prior": vars(found) | {"vague_weight": vague_weight}},
        methods="The risk predicted for a new study was approximated by a mixture of betas, and "
        f"given a uniform component of weight {vague_weight:g}. Its effective sample size is the "
        "expected local-information ratio on the logit scale.",
        asked=False,
    )
