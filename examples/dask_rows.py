"""Logistic regression on a sparse matrix whose rows are split over Dask's workers.

Each block is made on one worker and stays there, with its plans and the compiled code. A step sends the weights out
and brings one gradient back. Give a scheduler's address to use a cluster; without one, two local workers start.
"""

import argparse

import numpy as np
import scipy.sparse
from distributed import Client, LocalCluster, wait
from tqdm import tqdm, trange

import opsdialect as od

ROWS, COLUMNS, BLOCKS = 2000, 200, 4
"""Rows in each block, columns, and blocks."""
TRUTH = np.random.default_rng(0).normal(size=COLUMNS)


def loss(weights, A, labels):
    return np.sum(np.logaddexp(0, -labels * (A @ weights)))


def make_block(number):
    """Some rows and their labels. A real program reads its part of a file here."""
    rng = np.random.default_rng([1, number])
    rows = scipy.sparse.random_array((ROWS, COLUMNS), density=0.05, format="csr", rng=rng)
    return od.asarray(rows), np.sign(rows @ TRUTH)


def on_block(function, weights, block):
    return function(weights, *block)


def total(parts):
    values, gradients = zip(*parts)
    return sum(values), sum(gradients)


def distribute(client, function):
    """The function of the weights that sums `function` over all blocks, and the blocks' futures."""
    workers = sorted(client.nthreads())
    homes = [workers[number % len(workers)] for number in range(BLOCKS)]
    blocks = [client.submit(make_block, number, workers=home) for number, home in enumerate(homes)]
    function = client.scatter(function, broadcast=True)  # each worker unpickles it once, and keeps its code
    wait(blocks)

    def summed(weights):
        parts = [client.submit(on_block, function, weights, block, workers=home) for block, home in zip(blocks, homes)]
        return client.submit(total, parts).result()

    return summed, blocks


def train(client, steps):
    """The weights, and the mean loss before each step."""
    step = od.jit(od.value_and_grad(loss))
    summed, blocks = distribute(client, step)
    print(f"{BLOCKS} blocks on {len(set().union(*client.who_has(blocks).values()))} workers")
    weights, history = np.zeros(COLUMNS), []
    for number in trange(steps, unit="step"):
        value, gradient = summed(weights)
        weights = weights - 20 * gradient / (BLOCKS * ROWS)
        history.append(value / (BLOCKS * ROWS))
        tqdm.write(f"step {number:2}  mean loss {history[-1]:.12f}")
    return weights, history


def draw(weights, history):
    from matplotlib.figure import Figure  # not above, since each local worker imports this file

    figure = Figure((9, 4.2), layout="constrained")
    fit, convergence = figure.subplots(1, 2)
    fit.plot(TRUTH, weights, ".")
    fit.set(title="The weights, which labels fix up to a scale", xlabel="true", ylabel="fitted")
    convergence.plot(history, ".-")
    convergence.set(title=f"The mean loss of {BLOCKS * ROWS:,} rows", xlabel="step")
    return figure


def train_on(scheduler, steps):
    if scheduler:
        with Client(scheduler) as client:
            return train(client, steps)
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        client.run(od.set_num_threads, 1)  # the workers share this machine's cores
        return train(client, steps)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scheduler", nargs="?", help="the address of a Dask scheduler")
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--picture", default="dask_rows.png", help="where to save it (default: %(default)s)")
    options = parser.parse_args()
    draw(*train_on(options.scheduler, options.steps)).savefig(options.picture)
    print(f"saved {options.picture}")


if __name__ == "__main__":
    main()
