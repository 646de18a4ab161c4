"""How soon, and how well, plants are controlled: on-line, from resets, with the defaults."""

import json
import math
import subprocess
from argparse import Namespace
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

import gymnasium as gym

from harness import PEERS, Server, Table
from qbound.gym import Agent


class Task(NamedTuple):
    threshold: float
    transitions: int  # the target
    cpu_seconds: float  # likewise
    peer: str = ""
    angles: tuple[tuple[int, int], ...] = ()
    best: float | None = None  # the target after 20,000 transitions
    ceiling: float = 0  # no episode returns more
    discount: float = 0.995  # for that target


# The cart's score is its upright episodes of 100, or 0 if its mean final |x| exceeds 0.1.
TASKS = {
    "cart-pendulum": Task(100, 500, 5),
    "Pendulum-v1": Task(-200, 300, 1, "SAC", ((0, 1),), -145),
    "CartPole-v1": Task(475, 300, 0.9, "PPO", ceiling=500),
    "MountainCar-v0": Task(-110, 1000, 2, "DQN", (), -102.5),
    "MountainCarContinuous-v0": Task(90, 1000, 2, "SAC", (), 98.8, 100, 1),
    "Acrobot-v1": Task(-100, 2000, 1.5, "PPO", ((0, 1), (2, 3)), -75, discount=0.99),
}
CHECKPOINTS = (50, 100, 150, 200, 300, 400, 500, 600, 800, 1000, 1500, 2000, 3000, 4000)


class Score(NamedTuple):
    transitions: float
    cpu_seconds: float  # the server's, in training alone
    score: float


def _cart_scores(seed: int, checkpoints: list[int]) -> Iterator[Score]:
    # Each run of the command begins a new episode, so each checkpoint starts from nothing.
    for transitions in checkpoints:
        with Server() as server:
            server.plant(f"cart-pendulum --transitions {transitions} --seed {seed}")
            cpu = server.cpu_seconds()
            for episodes in (5, 100):  # most failures show early
                report = server.plant(f"cart-pendulum --transitions 0 --episodes {episodes}")
                if report["terminated"]:
                    break
        centred = report["mean_final_magnitude"][2] <= 0.1
        yield Score(transitions, cpu, episodes - report["terminated"] if centred else 0)


def _mean_return(agent: Agent, name: str, needed: float) -> float:
    """Over the reset seeds 1000 to 1019, or -inf as soon as `needed` is out of reach."""
    env, total = gym.make(name), 0.0
    for episode in range(20):
        total += agent.run(seed=1000 + episode, env=env)[0]
        if total + (19 - episode) * TASKS[name].ceiling < 20 * needed:
            return -math.inf
    return total / 20


def _gym_scores(
    name: str, seed: int, checkpoints: list[int], discount: float, needed: float = -math.inf
) -> Iterator[Score]:
    angles = TASKS[name].angles
    with (
        Server() as server,
        Agent(
            gym.make(name), angles=angles, discount=discount, server=server.address, seed=seed
        ) as agent,
    ):
        cpu = 0.0
        for done, transitions in zip([0, *checkpoints], checkpoints, strict=False):
            before = server.cpu_seconds()
            agent.train(transitions - done)
            cpu += server.cpu_seconds() - before
            yield Score(transitions, cpu, _mean_return(agent, name, needed))


def _first_success(name: str, seed: int) -> Score:
    task = TASKS[name]
    checkpoints = [count for count in CHECKPOINTS if count <= 2 * task.transitions]
    scores = (
        _cart_scores(seed, checkpoints)
        if name == "cart-pendulum"
        else _gym_scores(name, seed, checkpoints, 0.99, task.threshold)
    )
    successes = (score for score in scores if score.score >= task.threshold)
    return next(successes, Score(math.inf, math.inf, math.nan))


def control(options: Namespace) -> None:
    """Transitions and server CPU to each threshold (medians; inf is not within twice the target)"""
    table = Table("task", "reaches", "transitions", "target", "server CPU", "target", "by seed")
    for name in options.tasks:
        task = TASKS[name]
        transitions, cpu, _ = zip(
            *(_first_success(name, s) for s in range(options.seeds)), strict=True
        )
        each = " ".join(map(str, transitions))
        table.row(
            name,
            task.threshold,
            median(transitions),
            task.transitions,
            median(cpu),
            task.cpu_seconds,
            each,
        )


def final(options: Namespace) -> None:
    """Mean return after 20,000 transitions (medians)"""
    table = Table("task", "return", "target", "server CPU", "by seed")
    for name in (name for name in options.tasks if TASKS[name].best):
        discount = options.discount or TASKS[name].discount
        runs = (_gym_scores(name, seed, [20_000], discount) for seed in range(options.seeds))
        _, cpu, returns = zip(*(score for run in runs for score in run), strict=True)
        each = " ".join(f"{mean:.2f}" for mean in returns)
        table.row(name, median(returns), TASKS[name].best, median(cpu), each)


def sb3(options: Namespace) -> None:
    """Stable-Baselines3 to the same thresholds, under --peer-python (medians)"""
    script = PEERS / "sb3_peer.py"
    if not script.exists():
        raise SystemExit(f"sb3: the peer's script is not at {script}")
    table = Table("task", "algorithm", "transitions", "CPU", "seeds that reached it")
    for name in (name for name in options.tasks if TASKS[name].peer):
        command = [options.peer_python, script, name, TASKS[name].peer, "--seed"]
        runs = [
            json.loads(subprocess.check_output([*command, str(s)])) for s in range(options.seeds)
        ]
        costs = [
            median(run[key] if run["reached"] else math.inf for run in runs)
            for key in ("transitions", "train_cpu_s")
        ]
        table.row(name, TASKS[name].peer, *costs, sum(run["reached"] for run in runs))
