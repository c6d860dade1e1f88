"""Single arms as a prior for the control arm of a new trial."""

from likelier.analyses.meta.effect_fit import EffectFit
from likelier.results.sections import Section


def history_section(fit: EffectFit, vague_weight: float) -> Section:
    found = fit.historical_prior(vague_weight)
    worth = f"It is worth about {found.effective_sample_size:,.0f} patients."
    if vague_weight:
        worth += (
            f" Its uniform part ({100 * vague_weight:g}%) lets a new trial overrule these studies; "
            f"without that it would be worth {found.informative_sample_size:,.0f}."
        )
    if found.misfit > 0.02:
        worth += f" It follows the prediction only roughly, to a probability of {found.misfit:.2f}."
    return Section(
        title="As a prior for the control arm of a new trial",
        content=[f'--prior-control "{found.prior}"', worth],
        values={"historical_prior": vars(found) | {"vague_weight": vague_weight}},
        methods="The risk predicted for a new study was approximated by a mixture of betas, and "
        f"given a uniform component of weight {vague_weight:g}. Its effective sample size is the "
        "expected local-information ratio on the logit scale.",
        asked=False,
    )
