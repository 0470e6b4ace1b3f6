import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("NLILAB_DATA"):
        pytest.skip("needs the real releases: set NLILAB_DATA to a data_dir")
    return Path(os.environ["NLILAB_DATA"]).resolve()
