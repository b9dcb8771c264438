"""What the graph networks share: the data, dropout, Adam, the training loop, the picture and the command line."""

import argparse
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse
from matplotlib.figure import Figure
from tqdm import tqdm

import opsdialect as od


class Graph(NamedTuple):
    adjacency: od.SparseArray
    """Ones, with a loop at each node."""
    features: od.SparseArray
    """Each row sums to 1."""
    labels: np.ndarray
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    @property
    def classes(self):
        return int(self.labels.max()) + 1


class Model(NamedTuple):
    initialise: Callable
    """(rng, graph) -> a dict of weights."""
    mask_shapes: Callable
    """graph -> the shape of each dropout mask."""
    logits: Callable
    """(weights, adjacency, features, masks) -> a row of scores for each node."""
    penalty: Callable
    """weights -> the regularising term of the loss."""
    dropout: float
    learning_rate: float
    epochs: int


class Run(NamedTuple):
    logits: np.ndarray
    """Where the validation loss was lowest."""
    accuracy: float
    """Of those, on the test nodes."""
    history: list
    """The training and the validation loss of each epoch."""


def prepared(edges, features, labels, *split):
    adjacency = (edges + scipy.sparse.eye_array(len(labels))).astype(bool).astype(np.float32)
    totals = features.sum(axis=1)
    features = features / np.where(totals == 0, 1, totals)[:, None]
    return Graph(od.asarray(adjacency.tocsr()), od.asarray(features.tocsr().astype(np.float32)), labels, *split)


def generated_graph(nodes=600, classes=4, words=200):
    """Documents that mostly cite their own class, and lean towards its words."""
    rng = np.random.default_rng(0)
    labels = np.arange(nodes) % classes
    cites = rng.random((nodes, nodes)) < np.where(labels[:, None] == labels, 10, 0.7) / nodes
    uses = rng.random((nodes, words)) < np.where(labels[:, None] == np.arange(words) % classes, 0.08, 0.03)
    split = np.split(np.arange(nodes), [20 * classes, nodes // 2])
    return prepared(scipy.sparse.csr_array(cites | cites.T), scipy.sparse.csr_array(uses * 1.0), labels, *split)


def load_graph(path):
    with zipfile.ZipFile(path), np.load(path) as file:  # the first says plainly when the file is no archive
        labels, citations, words = file["labels"], file["adj_indices"], file["feat_indices"]
        nodes = len(labels)
        edges = od.sparse.csr(np.ones(len(citations)), citations, file["adj_indptr"], (nodes, nodes))
        features = od.sparse.csr(file["feat_data"], words, file["feat_indptr"], (nodes, words.max() + 1))
        split = [file[name] for name in ("train_idx", "val_idx", "test_idx")]
    return prepared(edges.to_scipy(), features.to_scipy(), labels, *split)


def glorot(rng, *shape):
    limit = np.sqrt(6 / (shape[0] + shape[-1]))
    return rng.uniform(-limit, limit, shape).astype(np.float32)


def dropout(x, mask):
    """Without a mask, nothing is dropped."""
    return x if mask is None else x * mask


def sparse_dropout(A, mask):
    return A.map(lambda values: dropout(values, mask))


def draw_mask(rng, shape, rate):
    return (rng.random(shape, np.float32) >= rate) / np.float32(1 - rate)


def cross_entropy(logits, labels, nodes):
    return -od.mean(od.nn.log_softmax(logits[nodes])[np.arange(nodes.shape[0]), labels[nodes]])


def adam(weight, gradient, moments, step, rate):
    mean, square = 0.9 * moments[0] + 0.1 * gradient, 0.999 * moments[1] + 0.001 * gradient**2
    change = mean / (1 - 0.9**step) / (od.sqrt(square / (1 - 0.999**step)) + 1e-8)
    return weight - rate * change, (mean, square)


def trainer(model, graph):
    """A function from a seed and a number of epochs to a `Run`."""
    adjacency, features, labels = graph.adjacency, graph.features, graph.labels
    shapes = model.mask_shapes(graph)

    def loss(weights, masks):
        logits = model.logits(weights, adjacency, features, masks)
        return cross_entropy(logits, od.asarray(labels), od.asarray(graph.train)) + model.penalty(weights)

    loss_and_gradient, update = od.jit(od.value_and_grad(loss)), od.jit(adam)

    @od.jit
    def evaluate(weights):
        logits = model.logits(weights, adjacency, features, dict.fromkeys(shapes))
        return logits, cross_entropy(logits, od.asarray(labels), od.asarray(graph.validation))

    def train(seed, epochs):
        rng = np.random.default_rng(seed)
        weights = model.initialise(rng, graph)
        moments = {name: (np.zeros_like(weight), np.zeros_like(weight)) for name, weight in weights.items()}
        (best_logits, best_loss), history = evaluate(weights), []
        for step in (progress := tqdm(range(1, epochs + 1), f"seed {seed}", unit="epoch", leave=False)):
            masks = {name: draw_mask(rng, shape, model.dropout) for name, shape in shapes.items()}
            value, gradients = loss_and_gradient(weights, masks)
            for name, gradient in gradients.items():
                weights[name], moments[name] = update(weights[name], gradient, moments[name], step, model.learning_rate)
            logits, validation_loss = evaluate(weights)
            history.append((value, validation_loss))
            if validation_loss < best_loss:
                best_logits, best_loss = logits, validation_loss
            progress.set_postfix_str(f"loss {value:.3f}, validation {validation_loss:.3f}", refresh=False)
        return Run(best_logits, np.mean(best_logits[graph.test].argmax(axis=1) == labels[graph.test]), history)

    return train


def draw(graph, run):
    """Each class has a corner of a polygon, and a node lies at their mean, weighted by its predicted probabilities."""
    figure = Figure((9, 4.2), layout="constrained")
    nodes, convergence = figure.subplots(1, 2)
    corners = np.exp(2j * np.pi * np.arange(graph.classes) / graph.classes)
    places = od.nn.softmax(run.logits[graph.test]) @ corners
    nodes.fill(corners.real, corners.imag, fill=False, edgecolor="lightgrey")
    nodes.scatter(places.real, places.imag, 10, [f"C{label}" for label in graph.labels[graph.test]])
    nodes.scatter(corners.real, corners.imag, 120, [f"C{label}" for label in range(graph.classes)], "s")
    nodes.set(title=f"Test nodes by predicted class: {run.accuracy:.1%} right", xticks=[], yticks=[], aspect=1)
    nodes.set(xlabel="The colour is the true class")
    convergence.plot(run.history, label=("training, with dropout and penalty", "validation"))
    convergence.set(title="The loss", xlabel="epoch")
    convergence.legend()
    return figure


def positive_integer(text):
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main(model, description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "graph",
        nargs="?",
        help="an .npz file with the CSR arrays adj_indptr, adj_indices, feat_indptr, feat_indices and feat_data, "
        "and labels, train_idx, val_idx and test_idx (default: a generated graph)",
    )
    parser.add_argument("--seeds", type=positive_integer, default=1, help="how many times to train (default: 1)")
    parser.add_argument("--epochs", type=positive_integer, default=model.epochs, help="(default: %(default)s)")
    picture = Path(parser.prog).with_suffix(".png")
    parser.add_argument("--picture", default=picture, help="where to save the last run's (default: %(default)s)")
    options = parser.parse_args()
    try:
        graph = generated_graph() if options.graph is None else load_graph(options.graph)
    except (OSError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        parser.error(f"cannot read a graph from {options.graph}: {error}")

    train, accuracies = trainer(model, graph), []
    for seed in range(options.seeds):
        run = train(seed, options.epochs)
        accuracies.append(run.accuracy)
        print(f"seed {seed}: test accuracy {run.accuracy:.1%}")
    print(f"mean test accuracy {np.mean(accuracies):.2%} (standard deviation {np.std(accuracies):.2%})")
    draw(graph, run).savefig(options.picture)
    print(f"saved {options.picture}")
