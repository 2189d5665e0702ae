"""Stochastic multicriteria acceptability analysis: weight regions, indices and orders."""

from simfw.smaa.orders import (
    INDEX_METHODS,
    METHODS,
    Order,
    index_orders,
    kendall_tau,
    order,
    value_order,
)
from simfw.smaa.region import EmptyRegionError, WeightRegion
from simfw.smaa.tally import Indices, additive_indices, indices

__all__ = [
    "INDEX_METHODS",
    "METHODS",
    "EmptyRegionError",
    "Indices",
    "Order",
    "WeightRegion",
    "additive_indices",
    "index_orders",
    "indices",
    "kendall_tau",
    "order",
    "value_order",
]
