"""What `meta` can be asked."""

from typing import Literal, get_args

from likelier.analyses.options import (
    EffectPriorOptions,
    QuestionOptions,
    RiskPriorOptions,
    WorkerOptions,
)
from likelier.core.options import PROPORTION, Heading, Range, amended, argument, option
from likelier.core.requests import Request
from likelier.core.values import ColumnName, Input, Numbers, PriorText, Texts
from likelier.data.options import StudyOptions
from likelier.results.figure_options import StudyForestOptions
from likelier.results.outputs import OutputOptions

Model = Literal["random", "common", "pooled", "hierarchical"]
MODELS: tuple[Model, ...] = get_args(Model)
STRATIFIED = ("random", "common")
VAGUE_WEIGHT = 0.2
SIGMA_SCALE = 0.1  # 95% sure that the sd of the studies' risks is below 20 points


def _models(*models: str) -> tuple[str, ...]:
    return (*(f"model={model}" for model in models), "all_models")


_STRATIFIED = _models(*STRATIFIED)
_FINDINGS = "Summary of findings"
_BY_ARM = ("model=pooled", "model=hierarchical")


class ModelOptions(EffectPriorOptions, RiskPriorOptions):
    """The model, and the further analyses of it. Priors are read once the data are."""

    model: Model = option(
        "random and common compare the arms within each study; pooled and hierarchical, "
        "across studies.",
        "random",
    )
    all_models: bool = option("Set the models side by side.", False, excludes=("model",))
    measure: Literal["or", "rr", "rd", "md", "smd", "rom", "irr", "hr"] | None = option(
        "Scale on which the studies are combined. Counts: odds ratio, risk ratio or risk "
        "difference. Means: their difference, standardised difference or ratio. Rates: rate ratio. "
        "O−E: hazard ratio.",
        usual="a review's own; or else or, md, irr or hr",
        metavar="MEASURE",
        needs=_STRATIFIED,
    )
    better: Literal["higher", "lower"] | None = option(
        "Which values of a measurement are better.", heading=Heading.QUESTIONS
    )
    baseline_risk: float | None = option(
        "Control risk at which to state the other measures.",
        usual="the data's",
        within=PROPORTION,
        needs=_STRATIFIED,
    )
    small_studies: bool = option(
        "Does the effect change with study size?", False, needs=_STRATIFIED
    )
    publication_bias: bool = option(
        "Weigh the evidence for publication bias, and adjust the effect for it.",
        False,
        needs=_STRATIFIED,
    )
    publication_favours: Literal["higher", "lower", "either"] | None = option(
        "Which effects are likelier to be published.",
        usual="benefit if that is known, or else either",
        needs=_STRATIFIED,
        implies="publication_bias",
    )
    control_risk_regression: bool = option(
        "Does the effect change with the true control risk?",
        False,
        needs=_STRATIFIED,
        excludes=("case_control",),
    )
    leave_one_out: bool = option("Repeat without each study in turn.", False, needs=_STRATIFIED)
    cumulative: bool = option("Add the studies one at a time, as listed.", False, needs=_STRATIFIED)
    cumulative_by: ColumnName = option(
        "Add them in the order of this column.", needs=_STRATIFIED, implies="cumulative"
    )
    summary_of_findings: bool = option(
        "The table that GRADE asks for, with a row for each outcome.",
        False,
        excludes=("all_models", *_BY_ARM),
        heading=_FINDINGS,
    )
    control_risks: Numbers = option(
        "Control risks at which it states absolute effects, such as a low and a high one.",
        usual="the baseline risk",
        metavar="RISK,..",
        within=PROPORTION,
        implies="summary_of_findings",
        heading=_FINDINGS,
    )
    certainty: Texts = option(
        "Your own rating of an outcome's evidence: high, moderate, low or very low.",
        metavar="OUTCOME=RATING[: REASON]",
        implies="summary_of_findings",
        heading=_FINDINGS,
    )
    vague_weight: float = option(
        "Single arms: the uniform share of the prior for a new trial.",
        VAGUE_WEIGHT,
        within=Range(0, 1, "[)"),
        needs=_models("random"),
    )
    prior_effect = amended(usual="normal(0, 2.5)", needs=_STRATIFIED)
    prior_tau: PriorText = option(
        "Prior on the effect's sd across studies, or turner(OUTCOME, COMPARISON).",
        usual="halfnormal(0.5)",
        needs=_models("random"),
        heading=Heading.PRIORS,
    )
    prior_baseline = amended(needs=_STRATIFIED)
    prior_control = amended(needs=_models("pooled", "hierarchical"))
    prior_sigma: PriorText = option(
        "Prior on the sd of the studies' risks.",
        f"halfnormal({SIGMA_SCALE})",
        needs=_models("hierarchical"),
        heading=Heading.PRIORS,
    )
    sigma: float | None = option(
        "Fix that sd.",
        within=Range(0, 1),
        needs=_models("hierarchical"),
        excludes=("prior_sigma",),
        heading=Heading.PRIORS,
    )
    prior_slope: PriorText = option(
        "Prior on each covariate's slope, per unit.",
        usual="normal(0, 2.5) per sd; on the control's log odds, normal(0, 1)",
        needs=("covariates", "control_risk_regression"),
        heading=Heading.PRIORS,
    )
    prior_pet: PriorText = option(
        "Prior on the bias for each unit of a study's standard error.",
        usual="halfcauchy(1)",
        needs=("publication_bias",),
        heading=Heading.PRIORS,
    )
    prior_peese: PriorText = option(
        "Prior on the bias for each unit of its variance.",
        usual="halfcauchy(2.76)",
        needs=("publication_bias",),
        heading=Heading.PRIORS,
    )


class MetaRequest(
    Request,
    ModelOptions,
    QuestionOptions,
    StudyForestOptions,
    OutputOptions,
    StudyOptions,
    WorkerOptions,
):
    name = "meta"
    examples = (
        "trials.csv --event-is bad --plot forest.svg",
        "trials.csv --all-models",
        "pain.csv --measure smd --better lower",
        "trials.csv --subgroup dose --covariates year --leave-one-out",
    )

    data: Input = argument("The studies.", kw_only=False)
    also_where = amended(excludes=_BY_ARM, heading="")
    subgroup = amended(excludes=_BY_ARM)
    covariates = amended(excludes=_BY_ARM)
