import os

import pytest

# The programs below must neither see the user's server nor take loopback through a proxy.
for name in [name for name in os.environ if name.startswith("QBOUND_")]:
    del os.environ[name]
os.environ["no_proxy"] = os.environ["NO_PROXY"] = "127.0.0.1,localhost"


def pytest_runtest_setup(item: pytest.Item):
    print(f"\n{item.name.removeprefix('test_').replace('_', ' ')}")
