"""Multilayer perceptrons: evaluation, gradients and training, for ensembles."""
