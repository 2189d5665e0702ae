"""BoTorch's preference model, for `neural_quality`. It runs where simfw need not be installed.

python neural_gp.py ANSWERS.npz OUT.npy
"""

import sys
import warnings

import numpy as np
import torch
from botorch.exceptions import ModelFittingError
from botorch.fit import fit_gpytorch_mll
from botorch.models.pairwise_gp import PairwiseGP, PairwiseLaplaceMarginalLogLikelihood
from linear_operator.utils.errors import NotPSDError


def predict(pairs: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The posterior mean at ``points``, given pairs (winner, loser) of points in the unit box.

    NaN if BoTorch can't fit them.
    """
    seen, places = np.unique(pairs.reshape(-1, pairs.shape[-1]), axis=0, return_inverse=True)
    try:
        model = PairwiseGP(torch.tensor(seen), torch.tensor(places.reshape(-1, 2)), jitter=1e-4)
        evidence = PairwiseLaplaceMarginalLogLikelihood(model.likelihood, model)
        # Keep the best point found when a line search gives up, which BoTorch would discard.
        fit_gpytorch_mll(evidence, warning_handler=lambda _: True)
        with torch.no_grad():
            parts = [model.posterior(part).mean[:, 0] for part in torch.tensor(points).split(250)]
    except (ModelFittingError, NotPSDError):
        return np.full(len(points), np.nan)
    return torch.cat(parts).numpy()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.manual_seed(0)
    with np.load(sys.argv[1]) as stored:
        names = [name for name in stored.files if name != "points"]
        np.save(sys.argv[2], [predict(stored[name], stored["points"]) for name in names])
