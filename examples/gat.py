"""Train the two-layer graph attention network of Veličković et al. (2018) to classify nodes."""

from node_classification import Model, dropout, glorot, main, sparse_dropout

import opsdialect as od

HEADS, HIDDEN = 8, 8


def initialise(rng, graph):
    layers = {"first": (graph.features.shape[1], HEADS, HIDDEN), "second": (HEADS * HIDDEN, 1, graph.classes)}
    weights = {}
    for layer, (inputs, heads, outputs) in layers.items():
        weights[f"{layer} map"] = glorot(rng, inputs, heads, outputs)
        weights[f"{layer} attention"] = glorot(rng, 2, heads, outputs)
    return weights


def mask_shapes(graph):
    nodes, edges = len(graph.labels), graph.adjacency.nnz
    return {
        "features": (graph.features.nnz,),
        "first attention": (edges, HEADS),
        "hidden": (nodes, HEADS * HIDDEN),
        "second attention": (edges, 1),
    }


def attend(layer, weights, A, x, masks):
    """Each node takes a weighted mean over its neighbours, once for each head. No nodes x nodes array is formed."""
    W, a = weights[f"{layer} map"], weights[f"{layer} attention"]
    nodes, (inputs, heads, outputs) = x.shape[0], W.shape
    h = (x @ W.reshape(inputs, -1)).reshape(nodes, heads, outputs)
    u, v = od.sum(h * a[0], axis=-1), od.sum(h * a[1], axis=-1)
    scores = od.sparse.sample(A[:, :, None], od.nn.leaky_relu(u[:, None] + v[None, :], 0.2))  # nodes x nodes x heads
    alpha = sparse_dropout(od.sparse.softmax(scores, axis=1), masks[f"{layer} attention"])
    return od.sum(alpha[..., None] * h, axis=1).reshape(nodes, -1)


def elu(x):
    return od.where(x > 0, x, od.expm1(x))


def logits(weights, adjacency, features, masks):
    hidden = elu(attend("first", weights, adjacency, sparse_dropout(features, masks["features"]), masks))
    return attend("second", weights, adjacency, dropout(hidden, masks["hidden"]), masks)


def penalty(weights):
    return 5e-4 / 2 * sum(od.sum(weight**2) for weight in weights.values())


if __name__ == "__main__":
    main(Model(initialise, mask_shapes, logits, penalty, dropout=0.6, learning_rate=0.005, epochs=500), __doc__)
