"""`decide`: given this Bayes factor, which hypothesis should be acted on?"""

import math

from likelier.analyses.decide.evidence import DecisionFit
from likelier.analyses.decide.options import DecideRequest
from likelier.analyses.questions.options import stakes_of
from likelier.analyses.running import analysis
from likelier.core.decision import Decision


@analysis(DecideRequest)
def decide(request: DecideRequest) -> DecisionFit:
    """Probabilities and a decision from a Bayes factor, H1 over H0."""
    decision = Decision(math.log(request.bayes_factor), stakes_of(request))
    return DecisionFit(analysis="decide", decision=decision)
