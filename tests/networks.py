"""Training a single masked network on a whole matrix."""

import numpy as np

from forgecore.models.masked.trainer import TrainingTask, train_networks


def fit_network(network, x, design, options, rng, n_threads):
    """The trained network and its loss curve."""
    inputs, gain = np.arange(x.shape[1]), np.ones(x.shape[1], np.float32)
    task = TrainingTask.draw(network, inputs, gain, options, design, np.ones(len(x), bool), rng)
    (fit,) = train_networks([task], x, design.outcome.loss, n_threads)
    return fit.network, fit.loss_curve
