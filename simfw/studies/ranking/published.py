"""The design and regression table of Vetschera (2014), "Deriving rankings from incomplete
preference information: a comparison of different approaches"."""

LEVELS = {"alternatives": (6, 9, 12, 15), "criteria": (3, 5, 7)}
FACTORS = list(LEVELS)
METHODS = (
    "distance",
    "barycenter",
    "rank_sum",
    "rank_product",
    "rank_maxmin",
    "relation_sum",
    "relation_product",
    "relation_maxmin",
)
"""The first is the benchmark."""

MODELS = ("M0", "M1", "M2", "M3")
ADJUSTED_R2 = dict(zip(MODELS, (0.0524, 0.3181, 0.3195, 0.3202), strict=True))

# Each term's coefficients, from the first model that has it to M3.
_TABLE = {
    "intercept": (0.8268, 0.9870, 0.9808, 0.9803),
    "alternatives=9": (0.0032, -0.0351, -0.0351, -0.0351),
    "alternatives=12": (0.0189, -0.0421, -0.0421, -0.0421),
    "alternatives=15": (0.0302, -0.0458, -0.0458, -0.0459),
    "criteria=5": (-0.0623, -0.0856, -0.0856, -0.0856),
    "criteria=7": (-0.1005, -0.1300, -0.1300, -0.1300),
    "volume": (-0.3530, -0.3530, -0.3510),
    "barycenter": (0.0118, 0.0089),
    "rank_sum": (0.0030, 0.0069),
    "rank_product": (0.0023, 0.0066),
    "rank_maxmin": (-0.0067, 0.0016),
    "relation_sum": (0.0132, 0.0101),
    "relation_product": (0.0132, 0.0101),
    "relation_maxmin": (0.0132, 0.0100),
    "volume:barycenter": (0.0114,),
    "volume:rank_sum": (-0.0154,),
    "volume:rank_product": (-0.0171,),
    "volume:rank_maxmin": (-0.0331,),
    "volume:relation_sum": (0.0125,),
    "volume:relation_product": (0.0125,),
    "volume:relation_maxmin": (0.0126,),
}
COEFFICIENTS = {
    model: {term: row[place] for term, row in _TABLE.items() if len(row) >= -place}
    for place, model in enumerate(MODELS, -len(MODELS))
}
