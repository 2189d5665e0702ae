"""Lotteries, decision networks, the value of information, and an agent that asks.

See docs/networks.md and docs/lotteries.md.
"""

from simfw.networks.agent import Consultation, Question, ask
from simfw.networks.appraisal import Appraisal, appraise, appraise_file
from simfw.networks.draws import DrawnValues, value_from_draws
from simfw.networks.inference import Beliefs, infer, sample
from simfw.networks.information import InformationRanking, rank_information, value_of_information
from simfw.networks.lotteries import Exponential, Linear, Logarithmic, Lottery
from simfw.networks.network import Network, TooDenseError
from simfw.networks.nodes import Chance, Decision, Utility
from simfw.networks.policy import Policy
from simfw.networks.preferences import Explanation, explain_preferences
from simfw.networks.solving import Solution, action_utilities, decide

__all__ = [
    "Appraisal",
    "Beliefs",
    "Chance",
    "Consultation",
    "Decision",
    "DrawnValues",
    "Explanation",
    "Exponential",
    "InformationRanking",
    "Linear",
    "Logarithmic",
    "Lottery",
    "Network",
    "Policy",
    "Question",
    "Solution",
    "TooDenseError",
    "Utility",
    "action_utilities",
    "appraise",
    "appraise_file",
    "ask",
    "decide",
    "explain_preferences",
    "infer",
    "rank_information",
    "sample",
    "value_from_draws",
    "value_of_information",
]
