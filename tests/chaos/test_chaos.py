import pytest

from tests.chaos.run import Chaos
from tests.pubsub_emulator import MISSING, emulator_path


@pytest.mark.skipif(emulator_path() is None, reason=MISSING)
def test_totals_are_never_too_high_and_end_exact_though_every_part_fails(tmp_path):
    with Chaos(tmp_path, seed=1, events=40_000) as chaos:
        chaos.start()
        chaos.run(rounds=1)
    assert chaos.latest == chaos.expected
    assert len(chaos.faults) == 8
