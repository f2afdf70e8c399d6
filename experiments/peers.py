"""What a user of another library would run: a whole process from a CSV file to factors.

    python experiments/peers.py PEER SETTINGS_AS_JSON TRAIN.csv FOLDER

After some epochs it saves the factors as FOLDER/EPOCH.npz, with the seconds since the process
began, less those spent on saving. It imports nothing of jaxrec.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from scipy import sparse

Keep = Callable[[int, np.ndarray, np.ndarray], None]


def implicit_als(
    liked: sparse.csr_matrix, keep: Keep, epochs: int, rank: int, alpha: float, penalty: float
) -> None:
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):  # As implicit advises; its own threads use all cores.
        peer = AlternatingLeastSquares(rank, penalty, alpha, iterations=epochs, random_state=0)
        peer.fit(liked, False, lambda n, *_: keep(n + 1, peer.user_factors, peer.item_factors))


def implicit_bpr(
    liked: sparse.csr_matrix, keep: Keep, epochs: int, rate: float, penalty: float
) -> None:
    from implicit.cpu.bpr import BayesianPersonalizedRanking

    peer = BayesianPersonalizedRanking(128, rate, penalty, iterations=epochs, random_state=0)
    peer.fit(liked, False, lambda n, *_: keep(n + 1, peer.user_factors, peer.item_factors))


def cornac_bpr(
    liked: sparse.csr_matrix, keep: Keep, epochs: int, rate: float, penalty: float
) -> None:
    from cornac.data import Dataset
    from cornac.models import BPR

    ids = ({n: n for n in range(size)} for size in liked.shape)
    dataset = Dataset(*liked.shape, *ids, (*liked.nonzero(), liked.data))
    peer = BPR(k=128, max_iter=10, learning_rate=rate, lambda_reg=penalty)
    for done in range(10, epochs + 1, 10):  # A later `fit` goes on from the present factors.
        peer.fit(dataset)
        users = np.column_stack([peer.u_factors, np.ones(liked.shape[0])])
        keep(done, users, np.column_stack([peer.i_factors, peer.i_biases]))


def torch_softmax(
    liked: sparse.csr_matrix, keep: Keep, epochs: int, rate: float, temperature: float
) -> None:
    """Sampled softmax over cosines, with 512 negatives that a batch of 4,096 pairs shares."""
    import torch
    from torch.nn.functional import normalize

    torch.manual_seed(0)
    users, items = tables = [torch.nn.Embedding(size, 64, sparse=True) for size in liked.shape]
    for table in tables:
        torch.nn.init.normal_(table.weight, std=0.1)
    optimizer = torch.optim.SparseAdam([users.weight, items.weight], rate)
    pairs = torch.from_numpy(np.column_stack(liked.nonzero())).long()
    for epoch in range(1, epochs + 1):
        for batch in pairs[torch.randperm(len(pairs))].split(4096):
            asking, own = normalize(users(batch[:, 0])) / temperature, normalize(items(batch[:, 1]))
            others = asking @ normalize(items(torch.randint(liked.shape[1], (512,)))).T
            scores = (asking * own).sum(1)
            optimizer.zero_grad()
            (torch.logaddexp(scores, others.logsumexp(1)) - scores).mean().backward()
            optimizer.step()
        keep(epoch, *(normalize(table.weight).detach().numpy() for table in tables))


PEERS = {peer.__name__: peer for peer in (implicit_als, implicit_bpr, cornac_bpr, torch_softmax)}


def main(name: str, settings: str, path: str, folder: str) -> None:
    start, options = psutil.Process(os.getpid()).create_time(), json.loads(settings)
    rows, kept = pd.read_csv(path), options.pop("keep")
    rows = rows[rows.rating >= options.pop("liked_from")] if "liked_from" in options else rows
    (users, user_ids), (items, item_ids) = map(pd.factorize, (rows.user, rows.item))

    def keep(epoch: int, of_users: np.ndarray, of_items: np.ndarray) -> None:
        nonlocal start
        if epoch in kept:
            seconds, ids = (
                time.time() - start,
                (np.array(each, str) for each in (user_ids, item_ids)),
            )
            np.savez(Path(folder, f"{epoch}.npz"), *ids, of_users, of_items, seconds)
            start = time.time() - seconds

    liked = sparse.csr_matrix((np.ones(len(rows), np.float32), (users, items))).sign()
    PEERS[name](liked, keep, max(kept), **options)


if __name__ == "__main__":
    main(*sys.argv[1:])
