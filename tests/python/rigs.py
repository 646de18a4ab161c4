"""Small plants that together have every kind of axis, for the tests of guards and devices."""

import math

import numpy as np

import qbound

# Text that would end a comment or a string in C, or join two lines.
HOSTILE = '*/ "\n#error $name °C ??/'


def oven_spec():
    """Its action takes effect a step late, and its set-point is a parameter."""
    return qbound.spec(
        [qbound.axis("x", -1, 1, unit=HOSTILE, envelope={"max": 0.8})],
        [qbound.axis("a", -1, 1, unit="\\")],
        0.8,
        reward="-sqrt((next_x - target)^2 + 1e-4)",
        parameters=[qbound.axis("target", -0.5, 0.5)],
        delay=1,
    )


def oven_step(x, action_before):
    return 0.95 * x + 0.2 * action_before


def oven(client):
    x, before, a = np.random.default_rng(0).uniform(-1, 1, (3, 200))
    store = client.create_store("oven", oven_spec())
    store.submit(np.c_[x, before], a, None, np.c_[oven_step(x, before), a])
    return store


def dial(client):
    """A periodic state and action, and a discrete action whose values are not in order."""
    turn = {"min": -math.pi, "max": math.pi, "periodic": True}
    gears = [0.7, 0.1, 0.8]
    state = [qbound.axis("angle", **turn, envelope={"min": -3, "max": 3})]
    action = [qbound.axis("heading", **turn), qbound.axis("gear", values=gears)]
    random = np.random.default_rng(0)
    angle, heading = random.uniform(-math.pi, math.pi, (2, 300))
    gear = random.choice(gears, 300)
    reward = "cos(heading - angle) - gear^2 * sin(angle)"
    store = client.create_store("7.dial", qbound.spec(state, action, 0.5, reward=reward))
    store.submit(angle, np.c_[heading, gear], None, angle + 0.3 * gear)
    return store


def ladder(client):
    """All discrete, so its policy is a table."""
    rungs, moves = np.array([(rung, move) for rung in range(5) for move in (-1, 0, 1)]).T
    state, action = [qbound.axis(HOSTILE, values=range(5))], [qbound.axis("go", values=[-1, 0, 1])]
    store = client.create_store("ladder", qbound.spec(state, action, 0.9))
    after = np.clip(rungs + moves, 0, 4)
    store.submit(rungs, moves, -np.abs(after - 3), after)
    return store


def lattice(client):
    """Its policy is a table on a fixed mesh."""
    mesh = {"vertices": [5, 5, 3], "interpolation": "INTERPOLATION_MULTILINEAR"}
    state, action = [qbound.axis(name, -1, 1) for name in "xv"], [qbound.axis("a", -1, 1)]
    store = client.create_store("lattice", qbound.spec(state, action, 0.8, mesh=mesh))
    states, actions = store.suggest(75)
    after = np.clip(states + 0.3 * np.c_[states[:, 1], actions], -1, 1)
    store.submit(states, actions, -np.abs(after[:, 0]), after)
    return store


def draw(axes, random, beyond=1):
    """A number for each axis. Those of continuous ones spread `beyond` times the range."""
    return [
        random.choice(x.values) if x.values else random.uniform(x.min, x.max) * beyond for x in axes
    ]


def questions(spec, count):
    """(state, the other fields), with and without each limit."""
    random = np.random.default_rng(1)
    for _ in range(count):
        fields = {"parameters": draw(spec.parameters, random)}
        for centre, reach in [("baseline", "max_deviation"), ("previous_action", "max_change")]:
            if random.random() < 0.6:
                fields[centre] = draw(spec.action, random)
                fields[reach] = random.choice([0, 0.1, 0.65, 2.5, math.inf], len(spec.action))
        yield draw(spec.state, random, beyond=1.5), fields
