"""Tests of terms and sensitivity to the prior: the regression, handed over as ways to refit it."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from likelier.analyses.logistic.methods.estimation import estimate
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
from likelier.core.errors import NumericalError, OptionError
from likelier.core.marginals import Marginal
from likelier.core.notes import Note
from likelier.core.priors import Point, Prior
from likelier.tables.cells import listed


@dataclass(frozen=True)
class Refits:
    """Refits are always exact, and on the rows and columns of the fit itself."""

    reported: Reported
    priors: Priors
    settings: Settings
    troubles: list[Note] = field(default_factory=list)
    """Urgent notes from the refits made so far."""

    def tests(self, questions: Questions) -> tuple[dict[str, Test], list[Note]]:
        """Each term against the model without it."""
        if not self.reported.regression.terms:
            raise OptionError("--test compares the model with and without each term; add one.")
        if questions.rope and questions.rope.scale.key != "or":
            raise OptionError("With --test, give --rope as odds ratios, such as or:0.9,1.1.")
        if questions.test_prior is not None:
            supported(questions.test_prior, "--test-prior")
        plain = replace(questions, rope=None, alternative="two-sided")
        tests, simpler = {}, []
        for term, columns in self.reported.regression.terms.items():
            if questions != plain and len(columns) == 1:
                with suppress(NumericalError):
                    tests[term] = self._test(term, columns, questions)
            if term not in tests:
                tests[term] = self._test(term, columns, plain)
                if questions != plain:
                    simpler.append(term)
        one_of_each = {note.code: note for test in reversed(tests.values()) for note in test.notes}
        notes = list(one_of_each.values())
        if simpler:
            message = (
                f"The test of {listed(simpler)} is two-sided and against an odds ratio of exactly "
                "1: a range or a side needs a term of one column, and draws under both hypotheses."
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
            contrasts=_contrasts(self.reported, j, step),
            refit=partial(self._under_effect_prior, j, step),
            prior=rescaled(own.prior, step * (1 if own.per_sd else fixed.scales[j]), digits=4),
            unit=unit,
            term=fixed.names[j] if treatment is None else None,
        )

    def _test(self, term: str, columns: Ints, questions: Questions) -> Test:
        """The test prior is per sd, so the effect and any range are put in those units."""
        scales, rope = self.reported.regression.fixed.scales[columns], questions.rope
        alone = replace(self.reported, treatment=None)
        contrasts = _contrasts(alone, columns[0], 1.0) if len(columns) == 1 else {}
        effect = Effect(
            contrasts=contrasts, refit=partial(self._under_test_prior, columns), term=term
        )
        if rope:
            low, high = np.exp(np.clip(np.log([rope.low, rope.high]) * scales[0], -700, 700))
            questions = replace(questions, rope=replace(rope, low=low, high=high))
        test = run_test(
            effect, questions, QUOTED_WIDTHS if self.reported.estimate.sample.chains else WIDTHS
        )
        prior = test.prior.removeprefix(effect.name).strip()
        if (scales != 1).any():
            prior += " per sd"
        return replace(
            test, prior=prior, h0=f"the odds ratio of {term} is {rope}" if rope else test.h0
        )

    def _under_test_prior(self, columns: Ints, prior: Prior, _: Prior | None) -> Refit:
        regression = self.reported.regression
        if isinstance(prior, Point):
            rest = regression.of_columns(
                np.setdiff1d(np.arange(len(regression.fixed.columns)), columns)
            )
            if rest.fixed.columns:
                return _with_evidence(self._refit(rest, self.priors), {})
            if rest.memberships:
                raise OptionError("--test with group effects needs an intercept in the formula.")
            return Refit(rest.likelihood.expand(np.zeros(0)).value)
        names = [regression.fixed.names[j] for j in columns]
        priors = self.priors.with_slopes(names, Choice(prior, per_sd=True))
        refit = replace(self._refit(regression, priors), treatment=None)
        return _with_evidence(
            refit, _contrasts(refit, columns[0], 1.0) if len(columns) == 1 else {}
        )

    def _under_effect_prior(self, j: int, step: float, prior: Prior, _: Prior | None) -> Refit:
        regression = self.reported.regression
        choice = Choice(rescaled(prior, 1 / step), per_sd=True)
        refit = self._refit(
            regression, self.priors.with_slopes([regression.fixed.names[j]], choice)
        )
        return _with_evidence(refit, _contrasts(refit, j, step))

    def _refit(self, regression: Regression, priors: Priors) -> Reported:
        found = estimate(regression, priors, replace(self.settings, method="auto"))
        self.troubles.extend(note for note in found.notes if note.urgent)
        return replace(self.reported, regression=regression, estimate=found)


def _contrasts(reported: Reported, j: int, step: float) -> dict[str, Marginal]:
    risks = contrasts_in({name: risk.marginal for name, risk in reported.risks.items()})
    return {"or": reported.odds_ratio(j, step), **risks}


def _with_evidence(reported: Reported, contrasts: dict[str, Marginal]) -> Refit:
    evidence = reported.estimate.evidence
    return Refit(evidence.value, contrasts, evidence.error) if evidence else Refit(None, contrasts)
