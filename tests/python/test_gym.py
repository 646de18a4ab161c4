import math
from typing import ClassVar

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from numpy.testing import assert_allclose, assert_array_equal

import qbound
from qbound.gym import Agent
from qbound.v1 import spec_pb2

MODES = list(AutoresetMode)


class Counter(gym.Env):
    """Counts its steps in one reused buffer, ends at 3, and limits its action to 0.5."""

    metadata: ClassVar = {"render_modes": []}
    observation_space = spaces.Box(0, 3, (1,))
    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self):
        self.count = np.zeros(1, np.float32)

    def reset(self, *, seed=None, options=None):
        self.count[:] = 0
        return self.count, {}

    def step(self, action):
        applied = np.clip(action, -0.5, 0.5)
        self.count += 1
        return self.count, float(applied[0]), self.count[0] == 3, False, {"applied_action": applied}


def log_of(env, client, transitions, **options):
    with Agent(env, server=client, seed=0, **options) as agent:
        agent.train(transitions)
        return agent.store.transitions()


def test_five_lines_start_a_server_and_swing_the_pendulum_up():
    with Agent(gym.make("Pendulum-v1"), angles=[(0, 1)], seed=0) as agent:
        agent.train(600)
        assert agent.run(episodes=5, seed=1000).mean() > -400  # random actions earn -1200


def test_a_time_limit_is_no_termination(client):
    log = log_of(gym.wrappers.TimeLimit(Counter(), 2), client, 10)
    assert_array_equal(log.next_states[:, 0], [1, 2] * 5)
    assert not log.terminated.any()


def test_a_termination_at_the_time_limit_is_one(client):
    log = log_of(gym.wrappers.TimeLimit(Counter(), 3), client, 9)
    assert_array_equal(log.terminated, [False, False, True] * 3)


def test_the_autoreset_wrapper_adds_no_step(client):
    log = log_of(gym.wrappers.Autoreset(Counter()), client, 9)
    assert_array_equal(log.states[:, 0], [0, 1, 2] * 3)
    assert_array_equal(log.next_states, log.states + 1)


@pytest.mark.parametrize("mode", MODES)
def test_vector_environments_give_true_steps_and_applied_actions(client, mode):
    def copying():  # under SAME_STEP, Gymnasium itself would lose a reused buffer's last value
        return gym.wrappers.TransformObservation(Counter(), np.copy, None)

    envs = [copying, lambda: gym.wrappers.TimeLimit(copying(), 2)]
    env = gym.vector.SyncVectorEnv(envs, copy=False, autoreset_mode=mode)
    # Another one overwrites the metadata that they share.
    gym.vector.SyncVectorEnv(envs, autoreset_mode=MODES[MODES.index(mode) - 1])
    log = log_of(env, client, 40)
    assert len(log.rewards) == 40
    assert_array_equal(log.next_states, log.states + 1)
    assert_array_equal(log.terminated, log.next_states[:, 0] == 3)
    assert_array_equal(log.actions[:, 0], log.rewards)


@pytest.mark.parametrize("kind", ["sync", "async", "vector_entry_point"])
def test_vector_cartpole_never_joins_two_episodes(client, kind):
    # Forking a process that has gRPC's threads may hang.
    start = {"context": "spawn"} if kind == "async" else {}
    env = gym.make_vec("CartPole-v1", 2, kind, vector_kwargs=start, max_episode_steps=15)
    log = log_of(env, client, 80)
    env.close()
    assert (np.abs(log.states) <= 0.05).all(axis=1).sum() >= 6  # states just after a reset
    assert_allclose(log.next_states[:, 0], log.states[:, 0] + 0.02 * log.states[:, 1], atol=1e-6)


def test_the_action_that_was_applied_is_logged(client):
    log = log_of(Counter(), client, 30)
    assert_array_equal(log.actions[:, 0], log.rewards)
    assert np.abs(log.actions).max() == 0.5


def test_a_cosine_and_a_sine_are_one_angle_and_actions_are_float32(client):
    log = log_of(gym.make("Pendulum-v1"), client, 50, angles=[(0, 1)])
    turned = log.states[:, 0] + 0.05 * log.next_states[:, 1]
    assert_allclose(np.exp(1j * log.next_states[:, 0]), np.exp(1j * turned), atol=1e-5)
    assert_array_equal(log.actions, log.actions.astype(np.float32))
    assert client.store("pendulum-v1").status().spec.state[0].periodic


def test_wrong_angles_are_named(client):
    with pytest.raises(ValueError, match="angles: give"):
        Agent(gym.make("Pendulum-v1"), angles=[(0, 3)], server=client)
    with pytest.raises(ValueError, match="not cosines and sines"):
        log_of(gym.make("CartPole-v1"), client, 1, angles=[(0, 1)])


def test_unbounded_observations_get_no_range(client):
    env = gym.make("CartPole-v1")
    high = np.array([4.8, np.finfo(np.float32).max, 0.42, np.inf], np.float32)
    env.observation_space = spaces.Box(-high, high)
    with Agent(env, server=client) as agent:
        assert [axis.HasField("max") for axis in agent.spec.state] == [True, False, True, False]


def test_float32_at_an_edge_stays_in_the_declared_range(client):
    class Saturated(Counter):
        def step(self, action):
            return *super().step(action)[:4], {"applied_action": np.float32([0.1])}

    assert float(np.float32(0.1)) > 0.1 and float(np.float32(2.9)) > 2.9
    spec = qbound.spec([qbound.axis("x", 0, 2.9)], [qbound.axis("push", -0.1, 0.1)], 0.99)
    with Agent(Saturated(), spec=spec, server=client) as agent:
        assert agent.state(np.float32([2.9]))[0] == 2.9
        assert agent.state(np.float32([3]))[0] == 3
        agent.train(5)
        assert_array_equal(agent.store.transitions().actions, [[0.1]] * 5)


def test_float32_rounding_does_not_refute_the_pendulums_exact_slopes(client):
    def gradient(*ranges):
        return {"by": [{"min": low, "max": high} for low, high in ranges]}

    clips = {"kind": spec_pb2.Edge.KIND_CLIPS}
    state = [
        qbound.axis("theta", -math.pi, math.pi, periodic=True),
        qbound.axis("omega", -8, 8, below=clips, above=clips),
    ]
    slopes = {
        "next_state": [
            gradient((0.9625, 1.0375), (0, 0.05), (0, 0.0075)),
            gradient((-0.75, 0.75), (0, 1), (0, 0.15)),
        ],
        "reward": gradient((-6.2832, 6.2832), (-1.6, 1.6), (-0.004, 0.004)),
        "reward_range": {"min": -16.28, "max": 0},
    }
    spec = qbound.spec(state, [qbound.axis("torque", -2, 2)], 0.95, plant_slopes=slopes)
    env = gym.make("Pendulum-v1").unwrapped
    with Agent(env, angles=[(0, 1)], spec=spec, server=client) as agent:
        # But for rounding, steps from one state differ by exactly the declared slope.
        steps = []
        random = np.random.default_rng(0)
        for seed in range(100):
            for torque in random.uniform(-2, 2, (5, 1)).astype(np.float32):
                before = agent.state(env.reset(seed=seed)[0])
                observation, reward, *_ = env.step(torque)
                steps.append((before, torque, reward, agent.state(observation)))
        agent.store.submit(*zip(*steps, strict=True))
        agent.train(400)
        status = agent.store.status()
    assert status.guarantee == spec_pb2.GUARANTEE_CERTIFIED, status.refutation.reason


def test_nested_and_discrete_spaces(client):
    class Mixed(gym.Env):
        observation_space = spaces.Dict(gear=spaces.Discrete(2, start=5), x=spaces.Box(0, 1, ()))
        action_space = spaces.Tuple([spaces.MultiDiscrete([3], start=[-1]), spaces.Box(0, 1, (1,))])

        def reset(self, *, seed=None, options=None):
            return {"x": np.float32(0.5), "gear": 6}, {}

        def step(self, action):
            assert action in self.action_space
            return self.reset()[0], float(action[0][0]), False, False, {}

    log = log_of(Mixed(), client, 20)
    assert_array_equal(log.states, [[6, 0.5]] * 20)
    assert_array_equal(log.actions[:, 0], log.rewards)
    assert set(log.rewards) <= {-1, 0, 1}


@pytest.mark.parametrize("mode", [None, *MODES])
def test_past_values_stay_within_their_episode(client, mode):
    env = gym.vector.SyncVectorEnv([Counter] * 2, autoreset_mode=mode) if mode else Counter()
    log = log_of(env, client, 12, delay=1, past=[{"axis": "observation", "steps": 1}])
    assert sorted(log.states[:, :2].tolist()) == [[1, 0]] * 4 + [[2, 1]] * 4
    assert_array_equal(log.next_states[:, 1:], np.c_[log.states[:, 0], log.actions])


def test_a_reward_with_a_parameter_sets_the_goal(client):
    goal = {"reward": "-abs(action - wanted)", "parameters": [qbound.axis("wanted", -0.5, 0.5)]}
    with Agent(Counter(), server=client, envelope={"observation": (0, 3)}, **goal) as agent:
        agent.train(60)
        assert agent.spec.state[0].envelope.max == 3
        for wanted in (-0.3, 0.2):
            assert_allclose(agent.act([1], parameters=[wanted]), wanted, atol=0.05)
            assert_allclose(agent.run(parameters=[wanted]), 3 * wanted, atol=0.15)
