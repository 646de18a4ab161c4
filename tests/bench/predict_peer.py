"""Prints as JSON the seconds that Stable-Baselines3's default PPO policy takes for one action."""

import json
import timeit

import torch  # type: ignore[import-not-found]
from stable_baselines3 import PPO  # type: ignore[import-not-found]


def main() -> None:
    torch.set_num_threads(1)
    model = PPO("MlpPolicy", "CartPole-v1", device="cpu")
    observation = model.observation_space.sample()
    runs = timeit.repeat(lambda: model.predict(observation, deterministic=True), number=1000)
    print(json.dumps({"seconds": min(runs) / 1000}))


if __name__ == "__main__":
    main()
