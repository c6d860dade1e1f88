"""The options that only `meta` has, checked against each other."""

from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self, TypedDict

from likelier.analyses.meta.frequentist import Key
from likelier.core.errors import OptionError
from likelier.core.priors import Prior
from likelier.data.options import flag, several

Model = Literal["random", "common", "pooled", "hierarchical"]
Given = Prior | str | None

STRATIFIED = ("random", "common")
MODELS = (*STRATIFIED, "pooled", "hierarchical")

# The models that each option applies to; the others apply to all.
_APPLIES = {
    "prior_effect": STRATIFIED,
    "prior_tau": ("random",),
    "prior_baseline": STRATIFIED,
    "prior_control": ("pooled", "hierarchical"),
    "prior_sigma": ("hierarchical",),
    "sigma": ("hierarchical",),
    "prior_slope": STRATIFIED,
    "measure": STRATIFIED,
    "baseline_risk": STRATIFIED,
    "vague_weight": ("random",),
    "small_studies": STRATIFIED,
    "leave_one_out": STRATIFIED,
    "cumulative": STRATIFIED,
    "cumulative_by": STRATIFIED,
}


class ModelOptions(TypedDict, total=False):
    """Each is the command-line option of the same name; None means not given."""

    model: Model | None
    all_models: bool
    measure: Key | None
    baseline_risk: float | None
    prior_effect: Given
    prior_tau: Given
    prior_baseline: Given
    prior_risk: Given
    prior_control: Given
    prior_sigma: Given
    sigma: float | None
    prior_slope: Given
    vague_weight: float | None
    small_studies: bool
    leave_one_out: bool
    cumulative: bool
    cumulative_by: str | None


@dataclass(frozen=True)
class Settings:
    """`ModelOptions`, with None or False for those not given. Priors are read once the data are."""

    model: str = "random"
    all_models: bool = False
    measure: Key | None = None
    baseline_risk: float | None = None
    prior_effect: Given = None
    prior_tau: Given = None
    prior_baseline: Given = None
    prior_risk: Given = None
    prior_control: Given = None
    prior_sigma: Given = None
    sigma: float | None = None
    prior_slope: Given = None
    vague_weight: float | None = None
    small_studies: bool = False
    leave_one_out: bool = False
    cumulative: bool = False
    cumulative_by: str | None = None
    only_orders: bool = False  # whether that column is read only to order the studies

    @classmethod
    def take(cls, given: dict[str, Any]) -> Self:
        """Remove these options from those given, leaving what the table's reader needs."""
        if given.get("all_models") and "model" in given:
            raise OptionError("--all-models fits every model; leave out --model")
        names = given.keys() & ModelOptions.__annotations__.keys()
        settings = cls(**{name: given.pop(name) for name in names})
        if settings.model not in STRATIFIED and given.keys() & {"subgroup", "covariates"}:
            raise OptionError("--subgroup and --covariates are for --model random or common")
        covariates = several(given.get("covariates"))
        if not covariates:
            settings.refuse(("prior_slope",), "needs --covariates")
        if settings.cumulative_by in (None, *covariates):
            return settings
        given["covariates"] = [*covariates, settings.cumulative_by]
        return replace(settings, only_orders=True)

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise OptionError(f"--model must be one of {', '.join(MODELS)}, not {self.model!r}")
        if self.measure not in (None, "or", "rr", "rd"):
            raise OptionError(f"--measure must be or, rr or rd, not {self.measure!r}")
        if self.baseline_risk is not None and not 0 < self.baseline_risk < 1:
            raise OptionError("--baseline-risk must lie between 0 and 1; 12% is 0.12")
        if self.sigma is not None and not 0 <= self.sigma <= 1:
            raise OptionError("--sigma is the sd of the studies' risks, from 0 to 1, such as 0.05")
        if self.sigma is not None and self.prior_sigma is not None:
            raise OptionError("--sigma fixes what --prior-sigma would estimate; give only one")
        if self.vague_weight is not None and not 0 <= self.vague_weight < 1:
            raise OptionError("--vague-weight must be at least 0 and below 1, such as 0.2")
        for name, models in _APPLIES.items():
            if self.model not in models and self.has(name) and not self.all_models:
                raise OptionError(
                    f"{flag(name)} is for --model {' or '.join(models)}, not {self.model}"
                )

    def has(self, name: str) -> bool:
        return getattr(self, name) is not None and getattr(self, name) is not False

    def refuse(self, names: tuple[str, ...], reason: str) -> None:
        """An option that would be ignored is an error."""
        for name in filter(self.has, names):
            raise OptionError(f"{flag(name)} {reason}")

    def for_model(self, model: str, *also_unused: str) -> Self:
        """One of several models side by side, with only the options that apply to it."""
        unused = [*also_unused, *(name for name in _APPLIES if model not in _APPLIES[name])]
        defaults = {field.name: field.default for field in fields(self) if field.name in unused}
        return replace(self, model=model, all_models=False, **defaults)  # type: ignore[arg-type]
