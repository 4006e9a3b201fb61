"""Look-alikes of published prediction files, opened with no options."""

import pytest

from benchmarks.layouts.__main__ import FAIR, HERE, NEEDLESS, RIGHT, judge, layouts

pytestmark = pytest.mark.once


def test_each_is_read_rightly_or_meets_one_question_with_a_right_answer(tmp_path):
    for name, layout in layouts(HERE):
        verdict, said = judge(layout, layout.write(tmp_path / name))
        if name == "three_detectors_on_three_scales" and verdict == NEEDLESS:
            assert said.endswith("Answer 1 is right.")  # The best named score is near chance.
        else:
            assert verdict in (RIGHT, FAIR), f"{name}: {said}"
