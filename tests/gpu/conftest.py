import pytest
import torch


@pytest.fixture(scope="session", autouse=True)
def cuda():
    if not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")
