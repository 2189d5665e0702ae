"""Learn a decision maker's utility from pairwise questions, and reuse it on new alternatives.

After Pedro and Takahashi, "Modelling the decision-maker utility function through artificial
neural networks" and "Decision-maker preference modeling in interactive multiobjective
optimization". docs/neural.md is the manual.
"""

from simfw.neural.alternatives import Alternatives
from simfw.neural.answers import Answers
from simfw.neural.decision_makers import DecisionMaker, Person, Recorded, Simulated, Stopped
from simfw.neural.domain import Domain
from simfw.neural.elicit import learn_table
from simfw.neural.learning import METHODS, fit, learn
from simfw.neural.model import Model
from simfw.neural.network import Network
from simfw.neural.scores import Scores
from simfw.neural.training import regress

__all__ = [
    "METHODS",
    "Alternatives",
    "Answers",
    "DecisionMaker",
    "Domain",
    "Model",
    "Network",
    "Person",
    "Recorded",
    "Scores",
    "Simulated",
    "Stopped",
    "fit",
    "learn",
    "learn_table",
    "regress",
]
