import pytest
import torch
from hypothesis import settings

from support.configs import load_config

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def paper():
    return load_config("paper")


@pytest.fixture(scope="session")
def tiny():
    return load_config("tiny")
