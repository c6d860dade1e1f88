"""Bayes factors for terms, and sensitivity to the prior, by refitting the regression."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from likelier.analyses.logistic.estimation import Estimate, estimate, most_draws, reweighted
from likelier.analyses.logistic.mixed import suits_importance
from likelier.analyses.logistic.odds_ratios import OddsRatio
from likelier.analyses.logistic.options import EstimationOptions
from likelier.analyses.logistic.parameters import RegressionParameters
from likelier.analyses.logistic.priors import Priors, SlopePrior, rescaled, supported
from likelier.analyses.logistic.reference_grid import plain_name
from likelier.analyses.logistic.regression import Regression
from likelier.analyses.logistic.reweighting import Coefficient, PooledDraws, averaged_log_odds
from likelier.analyses.logistic.tilting import PreciseOddsRatio, TiltedFits
from likelier.analyses.questions.bayes_factors import (
    QUOTED_WIDTHS,
    WIDTHS,
    HypothesisTest,
    run_test,
)
from likelier.analyses.questions.effect import Effect, LazyContrasts, Refit
from likelier.analyses.questions.options import Questions
from likelier.core.arrays import Ints
from likelier.core.errors import OptionError, PriorError
from likelier.core.marginals import Marginal
from likelier.core.measures import ODDS_RATIO, RISK_CONTRASTS, RISK_DIFFERENCE, RiskContrast
from likelier.core.notes import Note
from likelier.core.priors import Flat, Normal, Point, Prior, StudentT
from likelier.core.spelling import mention
from likelier.core.transforms import EXP
from likelier.core.words import listed
from likelier.data.layouts.arm_rows import CONTROL, TREATMENT


@dataclass(frozen=True)
class Refits:
    """Refits are always exact, and on the rows and columns of the fit itself."""

    reported: RegressionParameters
    priors: Priors
    settings: EstimationOptions
    questions: Questions
    troubles: list[Note] = field(default_factory=list)
    """Urgent notes from the refits made so far."""

    @property
    def term_labels(self) -> dict[str, str]:
        """Without the calls that code a term, unless two terms would then read alike."""
        columns = self.reported.regression.fixed.columns
        plain = {x.term: " × ".join(plain_name(piece) for piece, _ in x.parts) for x in columns}
        uses = Counter(plain.values())
        return {term: label if uses[label] == 1 else term for term, label in plain.items()}

    def tests(self) -> tuple[dict[str, HypothesisTest], list[Note]]:
        """Each term against the model without it, or against a range or on one side."""
        questions, terms = self.questions, self.reported.regression.terms
        if not terms:
            raise OptionError(
                f"{mention('test', True)} compares the model with and without each term; add one."
            )
        measure, regression = self.reported.measure, self.reported.regression
        terms = {term: terms[term] for term in terms if regression.measure_of(term) == measure}
        if questions.rope and questions.rope.scale != measure:
            raise OptionError(
                f"With {mention('test', True)}, give {mention('rope')} as {measure.name}s, "
                f"such as {measure.key}:0.9,1.1."
            )
        if questions.test_prior is not None:
            supported(questions.test_prior, "test_prior", measure)
        plain = replace(questions, rope=None, alternative="two-sided")
        joint = [
            term for term, columns in terms.items() if len(columns) > 1 or self._curved(columns)
        ]
        tests = {term: self._test(term, plain if term in joint else questions) for term in terms}
        labels = self.term_labels
        one_of_each = {note.code: note for test in reversed(tests.values()) for note in test.notes}
        notes = list(one_of_each.values())
        if joint and questions != plain:
            message = (
                f"The test of {listed([labels[term] for term in joint])} is two-sided and against "
                f"ratios of exactly 1: a range or a side needs a term with one {measure.name}."
            )
            notes.append(Note("point-null", message))
        ratios = self.reported.ratios.of_columns
        tested = {
            term: ratios[columns[0]] for term, columns in terms.items() if columns[0] in ratios
        }
        if conditional := [
            f"{labels[term]} only where {r.where}"
            for term, r in tested.items()
            if r.subject == self.reported.regression.fixed.names[r.column] and r.where
        ]:
            message = (
                f"The interactions are kept, so the tests are of {listed(conditional, 6, '; ')}."
            )
            notes.append(Note("conditional-test", message))
        return tests, notes

    def _curved(self, columns: Ints) -> bool:
        first = self.reported.regression.fixed.columns[columns[0]]
        own = {*self.reported.ratios.of_columns, *(x.column for x in self.reported.log_risk_ratios)}
        return not first.baseline and columns[0] not in own

    def effect(self) -> Effect:
        """The treatment's effect or, without one, that of the first slope."""
        regression, treatment = self.reported.regression, self.reported.treatment
        fixed, ratios = regression.fixed, self.reported.ratios.of_columns
        asked = mention("under") if self.questions.under else mention("sensitivity", True)
        if treatment is None:
            if not ratios:
                raise OptionError(
                    f"{asked} varies the prior on one slope, and this "
                    "model has none outside a curve. Vary the priors with "
                    f"{mention('prior_slope')}."
                )
            j = min(ratios)
            step, unit = 1 / fixed.scales[j], float(f"{1 / fixed.scales[j]:.2g}")
        else:
            contrast = treatment.contrast(regression)
            if contrast is None or np.count_nonzero(contrast) != 1:
                raise OptionError(
                    f"{asked} needs one coefficient for {treatment.column}, "
                    "and this formula gives it several. Vary their priors with "
                    f"{mention('prior_slope')}."
                )
            j = int(np.flatnonzero(contrast)[0])
            step, unit = contrast[j], 1.0
        own, coefficient = self.priors.of(fixed.columns[j]), Coefficient(self.reported, j, step)
        factor = step * (1 if own.per_sd else fixed.scales[j])
        intercept = self.priors.intercept if fixed.has_intercept else None
        fill = partial(self._fill, j, step)
        pool = PooledDraws(coefficient, rescaled(own.prior, factor), intercept, fill)
        control = self.reported.risks.get("risk_control")
        effect = Effect(
            contrasts=_contrasts(self.reported, j, step),
            refit=None,
            other_measures="A prior on another measure than the model's own was on that contrast "
            "of the two averaged risks.",
            prior=rescaled(own.prior, factor, digits=4),
            is_prior_chosen=not own.per_sd and own.prior.proper,
            control_risk=control.marginal.median if control else None,
            unit=unit,
            term=_in_passing(ratios[j]) if treatment is None else None,
        )
        return self._on(effect, pool, regression.measure)

    def _on(self, effect: Effect, pool: PooledDraws, measure: RiskContrast) -> Effect:
        on = partial(self._on, effect, pool) if self.reported.risks else None
        refit = partial(self._under_effect_prior, pool, measure)
        return replace(effect, refit=refit, measure=measure, on=on)

    def _test(self, term: str, questions: Questions) -> HypothesisTest:
        """The test prior is per sd, so the effect and any range are put in those units."""
        regression, rope = self.reported.regression, questions.rope
        columns, measure = regression.terms[term], regression.measure
        scales = regression.fixed.scales[columns]
        tilts = TiltedFits(int(columns[0]), partial(self._under, columns))
        tested: dict[str, PreciseOddsRatio] = {}

        def refit(prior: Prior, _: Prior | None) -> Refit:
            if isinstance(prior, Point):
                return self._without(columns)
            fitted = self._under(columns, prior)
            if len(columns) > 1:
                return _with_evidence(fitted, {})
            tested[str(prior)] = PreciseOddsRatio(tilts, prior, fitted)
            return _with_evidence(fitted, {measure.key: tested[str(prior)]})

        own = {measure.key: self.reported.odds_ratio(columns[0], 1.0)} if len(columns) == 1 else {}
        effect = Effect(contrasts=own, refit=refit, measure=measure, term=term)
        if rope:
            low, high = np.exp(np.clip(np.log([rope.low, rope.high]) * scales[0], -700, 700))
            questions = replace(questions, rope=replace(rope, low=low, high=high))
        slow = regression.memberships or self.reported.estimate.sample.chains
        test = run_test(effect, questions, QUOTED_WIDTHS if slow else WIDTHS)
        prior = test.prior.removeprefix(effect.name).strip()
        if rope:
            h0 = f"the {measure.name} of {term} is {rope}"
            test = replace(test, h0=h0, error=tested[prior].error)
        elif questions.alternative != "two-sided":
            test = replace(test, error=math.hypot(test.error, tested[prior].error))
        return replace(test, prior=f"{prior} per sd" if (scales != 1).any() else prior)

    def _under_effect_prior(
        self, pool: PooledDraws, measure: RiskContrast, prior: Prior, _: Prior | None
    ) -> Refit:
        """A fit of its own suits a long tail, and gives Markov chains their own diagnostics."""
        own = self.reported.estimate.exact or self.reported.estimate
        can_pool = own.evidence is not None
        kinds = StudentT | Flat if can_pool and not own.sample.chains else StudentT | Flat | Normal
        if measure == self.reported.measure and isinstance(prior, kinds):
            j, step = pool.of.j, pool.of.step
            refit = self._under(np.array([j]), rescaled(prior, 1 / step))
            return _with_evidence(refit, _contrasts(refit, j, step))
        if not can_pool:
            raise PriorError(
                f"{mention('under')}: beside a flat prior, give a normal or t prior on the "
                f"{self.reported.measure.linear_name}"
            )
        if measure != self.reported.measure:
            self._refuse_empty_arm(measure)
        return pool.under(measure, prior)

    def _refuse_empty_arm(self, measure: RiskContrast) -> None:
        """There the likelihood never falls, and such a prior has mass where no fit would look."""
        data, arms = self.reported.regression.observations, self.reported.treatment
        assert arms is not None
        sides = arms.sides(data.table)
        if all(min(data.counts(sides == side)) for side in (TREATMENT, CONTROL)):
            return
        remedy = f"give {mention('measure', measure.key)}"
        if measure is RISK_DIFFERENCE:
            remedy = f"state it on the {self.reported.measure.name}, or use likelier compare"
        raise PriorError(
            f"{mention('under')}: in one arm nobody or everybody had the event, so a prior on the "
            f"{measure.name} cannot be weighed reliably in this model; {remedy}"
        )

    def _fill(self, j: int, step: float, prior: Prior, count: int) -> Estimate:
        regression = self.reported.regression
        choice = SlopePrior(rescaled(prior, 1 / step), per_sd=True)
        priors = self.priors.with_slopes([regression.fixed.names[j]], choice)
        count = min(count, most_draws(regression))
        # Each fit needs random numbers of its own, since their draws are pooled.
        seed = int(self.settings.rng(f"{prior} {count}").integers(2**62))
        sized = {"draws": count, "chains": None} if suits_importance(regression) else {}
        return replace(self, settings=self.settings.replace(seed=seed, **sized))._estimate(
            regression, priors
        )

    def _under(self, columns: Ints, prior: Prior) -> RegressionParameters:
        """With `prior` on each of these standardised coefficients."""
        regression, own = self.reported.regression, self.reported.estimate
        names = [regression.fixed.names[j] for j in columns]
        priors = self.priors.with_slopes(names, SlopePrior(prior, per_sd=True))
        found = None
        if all(len(each.components(regression.fixed)) == 1 for each in (priors, self.priors)):
            found = reweighted(own.exact or own, priors.standardised(regression.fixed))
        return replace(self.reported, estimate=found or self._estimate(regression, priors))

    def _without(self, columns: Ints) -> Refit:
        regression = self.reported.regression
        rest = regression.of_columns(np.delete(np.arange(len(regression.fixed.columns)), columns))
        if rest.fixed.columns:
            return _with_evidence(RegressionParameters(rest, self._estimate(rest, self.priors)), {})
        if rest.memberships:
            raise OptionError(
                f"{mention('test', True)} with group effects needs an intercept in the formula."
            )
        return Refit(rest.likelihood.expand(np.zeros(0)).value)

    def _estimate(self, regression: Regression, priors: Priors) -> Estimate:
        found = estimate(regression, priors, self.settings.replace(method="auto"))
        self.troubles.extend(troubles_of(regression, found))
        return found


def troubles_of(regression: Regression, found: Estimate) -> list[Note]:
    """The urgent notes of a fit that is not itself shown."""
    notes = RegressionParameters(regression, found).convergence_notes if found.runs else []
    return [note for note in (*found.notes, *notes) if note.urgent]


def _contrasts(reported: RegressionParameters, j: int, step: float) -> LazyContrasts:
    """Averaged risks are slow to find, and only some tables show them."""
    return LazyContrasts(Coefficient(reported, j, step).keys, partial(_contrast, reported, j, step))


def _contrast(reported: RegressionParameters, j: int, step: float, key: str) -> Marginal:
    if key == reported.measure.key:
        return reported.odds_ratio(j, step)
    if key != ODDS_RATIO.key:
        return reported.risks[RISK_CONTRASTS[key].parameter].marginal
    arms = averaged_log_odds(reported.estimate.sample, Coefficient(reported, j, step).subjects)
    return reported.marginal(ODDS_RATIO.between(*arms)).transform(EXP)


def _in_passing(ratio: OddsRatio) -> str:
    return f"{ratio.subject} (where {ratio.where})" if ratio.where else ratio.subject


def _with_evidence(reported: RegressionParameters, contrasts: Mapping[str, Marginal]) -> Refit:
    evidence = reported.estimate.evidence
    return Refit(evidence.value, contrasts, evidence.error) if evidence else Refit(None, contrasts)
