from dataclasses import replace

import pytest

from envs.settings import SimSettings


@pytest.fixture(scope="session")
def starter(simulator, once):
    from envs.starter.assets import ensure_assets

    root = ensure_assets(once("starter-assets", ensure_assets))
    return SimSettings(str(root), "runtime", shader="default", expert="cpu")


@pytest.fixture(scope="session")
def real(starter, real_assets):
    return replace(starter, root=str(real_assets))
