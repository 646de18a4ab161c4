"""A point on a line, which is paid for being near 0."""

import numpy as np

import qbound


def spec(x="x", slopes=(5, 0.5), **fields):
    state = [qbound.axis(x, -1, 1, unit="m")]
    action = [qbound.axis("a", -1, 1, unit="m/s")]
    value_range = (-5, 2) if slopes else (None, None)
    return qbound.spec(state, action, 0.8, slopes=slopes, value_range=value_range, **fields)


def episodes(count, steps=20, seed=0):
    """States, actions, rewards and next states under random actions, by episode and step."""
    random = np.random.default_rng(seed)
    a = random.uniform(-1, 1, (count, steps, 1))
    x = [random.uniform(-1, 1, (count, 1))]
    for step in range(steps):
        x.append(np.clip(x[-1] + 0.1 * a[:, step], -1, 1))
    path = np.stack(x, axis=1)
    return path[:, :-1], a, -np.abs(path[:, 1:, 0]), path[:, 1:]


def feed(store, columns):
    store.submit(*(np.concatenate(column) for column in columns))
    store.settle()


def learned(client, name="line", **changes):
    store = client.create_store(name, spec(**changes))
    feed(store, episodes(10))
    return store
