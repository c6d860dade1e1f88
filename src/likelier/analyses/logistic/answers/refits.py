"""Tests of terms and sensitivity to the prior: the regression, handed over as ways to refit it."""

import math
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from likelier.analyses.logistic.answers.regions import PreciseOddsRatio, Tilts
from likelier.analyses.logistic.methods.estimation import Estimate, estimate, reweighted
from likelier.analyses.logistic.model.priors import Choice, Priors, rescaled, supported
from likelier.analyses.logistic.model.regression import Regression
from likelier.analyses.logistic.parameters import Reported
from likelier.analyses.logistic.settings import Settings
from likelier.analyses.questions.effect import Effect, Refit
from likelier.analyses.questions.hypotheses import WIDTHS, Test, run_test
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.scales import contrasts_in
from likelier.analyses.questions.verdicts import QUOTED_WIDTHS
from likelier.core.arrays import Ints
from likelier.core.errors import OptionError
from likelier.core.marginals import Marginal
from likelier.core.notes import Note
from likelier.core.priors import Point, Prior
from likelier.data.cells import listed


@dataclass(frozen=True)
class Refits:
    """Refits are always exact, and on the rows and columns of the fit itself."""

    reported: Reported
    priors: Priors
    settings: Settings
    questions: Questions
    troubles: list[Note] = field(default_factory=list)
    """Urgent notes from the refits made so far."""

    def tests(self) -> tuple[dict[str, Test], list[Note]]:
        """Each term against the model without it, or as --rope and --alternative say."""
        questions, terms = self.questions, self.reported.regression.terms
        if not terms:
            raise OptionError("--test compares the model with and without each term; add one.")
        if questions.rope and questions.rope.scale.key != "or":
            raise OptionError("With --test, give --rope as odds ratios, such as or:0.9,1.1.")
        if questions.test_prior is not None:
            supported(questions.test_prior, "--test-prior")
        plain = replace(questions, rope=None, alternative="two-sided")
        joint = [term for term, columns in terms.items() if len(columns) > 1]
        tests = {term: self._test(term, plain if term in joint else questions) for term in terms}
        one_of_each = {note.code: note for test in reversed(tests.values()) for note in test.notes}
        notes = list(one_of_each.values())
        if joint and questions != plain:
            message = (
                f"The test of {listed(joint)} is two-sided and against odds ratios of exactly 1: "
                "a range or a side needs a term of one column."
            )
            notes.append(Note("point-null", message))
        return tests, notes

    def effect(self) -> Effect:
        """The treatment's effect or, without --arm, that of the first slope."""
        regression, treatment = self.reported.regression, self.reported.treatment
        fixed = regression.fixed
        if treatment is None:
            if not self.reported.readable:
                raise OptionError("--sensitivity varies the prior on a slope, and there is none.")
            j = fixed.names.index(next(iter(self.reported.readable.values())).label)
            step, unit = 1 / fixed.scales[j], float(f"{1 / fixed.scales[j]:.2g}")
        else:
            contrast = treatment.contrast(regression)
            if contrast is None or np.count_nonzero(contrast) != 1:
                raise OptionError(
                    f"--sensitivity needs one coefficient for {treatment.column}, and this formula "
                    "gives it several. Vary their priors with --prior-slope."
                )
            j = int(np.flatnonzero(contrast)[0])
            step, unit = contrast[j], 1.0
        own = self.priors.of(fixed.columns[j])
        return Effect(
            contrasts=self._contrasts(self.reported, j, step),
            refit=partial(self._under_effect_prior, j, step),
            prior=rescaled(own.prior, step * (1 if own.per_sd else fixed.scales[j]), digits=4),
            unit=unit,
            term=fixed.names[j] if treatment is None else None,
        )

    def _test(self, term: str, questions: Questions) -> Test:
        """The test prior is per sd, so the effect and any range are put in those units."""
        regression, rope = self.reported.regression, questions.rope
        columns = regression.terms[term]
        scales = regression.fixed.scales[columns]
        tilts = Tilts(int(columns[0]), partial(self._under, columns))
        tested: dict[str, PreciseOddsRatio] = {}

        def refit(prior: Prior, _: Prior | None) -> Refit:
            if isinstance(prior, Point):
                return self._without(columns)
            fitted = self._under(columns, prior)
            if len(columns) > 1:
                return _with_evidence(fitted, {})
            tested[str(prior)] = PreciseOddsRatio(tilts, prior, fitted)
            return _with_evidence(fitted, {"or": tested[str(prior)]})

        contrasts = {"or": self.reported.odds_ratio(columns[0], 1.0)} if len(columns) == 1 else {}
        effect = Effect(contrasts=contrasts, refit=refit, term=term)
        if rope:
            low, high = np.exp(np.clip(np.log([rope.low, rope.high]) * scales[0], -700, 700))
            questions = replace(questions, rope=replace(rope, low=low, high=high))
        slow = regression.memberships or self.reported.estimate.sample.chains
        test = run_test(effect, questions, QUOTED_WIDTHS if slow else WIDTHS)
        prior = test.prior.removeprefix(effect.name).strip()
        if rope:
            h0 = f"the odds ratio of {term} is {rope}"
            test = replace(test, h0=h0, error=tested[prior].error)
        elif questions.alternative != "two-sided":
            test = replace(test, error=math.hypot(test.error, tested[prior].error))
        return replace(test, prior=f"{prior} per sd" if (scales != 1).any() else prior)

    def _under_effect_prior(self, j: int, step: float, prior: Prior, _: Prior | None) -> Refit:
        refit = self._under(np.array([j]), rescaled(prior, 1 / step))
        return _with_evidence(refit, self._contrasts(refit, j, step))

    def _contrasts(self, reported: Reported, j: int, step: float) -> dict[str, Marginal]:
        """Averaged risks are slow to find, and only a threshold on their scale shows them."""
        wanted = self.questions.has_risk_threshold
        risks = {name: risk.marginal for name, risk in reported.risks.items()} if wanted else {}
        return {"or": reported.odds_ratio(j, step), **contrasts_in(risks)}

    def _under(self, columns: Ints, prior: Prior) -> Reported:
        """With `prior` on each of these standardised coefficients."""
        regression, own = self.reported.regression, self.reported.estimate
        names = [regression.fixed.names[j] for j in columns]
        priors = self.priors.with_slopes(names, Choice(prior, per_sd=True))
        found = reweighted(own.exact or own, priors.standardised(regression.fixed))
        return replace(self.reported, estimate=found or self._estimate(regression, priors))

    def _without(self, columns: Ints) -> Refit:
        regression = self.reported.regression
        rest = regression.of_columns(np.delete(np.arange(len(regression.fixed.columns)), columns))
        if rest.fixed.columns:
            return _with_evidence(Reported(rest, self._estimate(rest, self.priors)), {})
        if rest.memberships:
            raise OptionError("--test with group effects needs an intercept in the formula.")
        return Refit(rest.likelihood.expand(np.zeros(0)).value)

    def _estimate(self, regression: Regression, priors: Priors) -> Estimate:
        found = estimate(regression, priors, replace(self.settings, method="auto"))
        self.troubles.extend(note for note in found.notes if note.urgent)
        return found


def _with_evidence(reported: Reported, contrasts: dict[str, Marginal]) -> Refit:
    evidence = reported.estimate.evidence
    return Refit(evidence.value, contrasts, evidence.error) if evidence else Refit(None, contrasts)
