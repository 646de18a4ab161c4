"""Training and running Gymnasium environments. It needs the extra `qbound[gym]`."""

from qbound.gym.agent import Agent

__all__ = ["Agent"]
