"""`network`: how do many treatments compare, on all the evidence, direct and indirect?"""

from dataclasses import dataclass

from likelier.analyses.each import analyse_outcomes
from likelier.analyses.meta.options import ModelOptions
from likelier.analyses.meta.outcomes import Company, suited
from likelier.analyses.network.fit import fit_network
from likelier.analyses.network.options import NetworkOptions, NetworkRequest
from likelier.analyses.options import QuestionOptions
from likelier.analyses.questions.options import Questions
from likelier.analyses.running import analysis
from likelier.analyses.workers import Workers
from likelier.data.networks.kinds import TreatmentNetwork
from likelier.data.networks.reader import read_networks
from likelier.results.fit import Fit, Fits


@analysis(NetworkRequest)
def network(request: NetworkRequest) -> Fit | Fits:
    """Compare many treatments by network meta-analysis.

    `data` is a path or a data frame of counts, means or estimates. Several outcomes give `Fits`.
    """
    outcomes = read_networks(request.data, request)
    company = Company()
    if len(outcomes) > 1:
        company = Company.of([x.pairwise() for x in outcomes if isinstance(x, TreatmentNetwork)])
    analyse = _Analyser(request.part(NetworkOptions), company)
    return analyse_outcomes(analyse, outcomes, request.part(Workers))


@dataclass(frozen=True)
class _Analyser:
    options: NetworkOptions
    company: Company

    def __call__(self, studies: TreatmentNetwork) -> Fit:
        """Measures, priors and directions suit an outcome as they would its pairs of arms."""
        stated = self.options.stated
        asked = ModelOptions.of(stated), Questions.of(QuestionOptions.of(stated))
        return fit_network(studies, self.options, suited(studies.pairwise(), *asked, self.company))
