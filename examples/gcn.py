"""Train the two-layer graph convolutional network of Kipf and Welling (2017) to classify nodes."""

from node_classification import Model, dropout, glorot, main, sparse_dropout

import opsdialect as od

HIDDEN = 16


def initialise(rng, graph):
    return {"first": glorot(rng, graph.features.shape[1], HIDDEN), "second": glorot(rng, HIDDEN, graph.classes)}


def mask_shapes(graph):
    return {"features": (graph.features.nnz,), "hidden": (len(graph.labels), HIDDEN)}


def logits(weights, adjacency, features, masks):
    scale = 1 / od.sqrt(od.sum(adjacency, axis=1))
    A = scale[:, None] * (adjacency * scale)
    hidden = od.nn.relu(A @ (sparse_dropout(features, masks["features"]) @ weights["first"]))
    return A @ (dropout(hidden, masks["hidden"]) @ weights["second"])


def penalty(weights):
    return 5e-4 / 2 * od.sum(weights["first"] ** 2)


if __name__ == "__main__":
    main(Model(initialise, mask_shapes, logits, penalty, dropout=0.5, learning_rate=0.01, epochs=200), __doc__)
