import argparse

import pytest

from tests.io.cases import SAVED, assert_read, text
from thresholdlab import InputError
from thresholdlab.cli.inputs import add_data_options, load_scores, roles_from
from thresholdlab.io.roles import Roles


def parse(*words):
    parser = argparse.ArgumentParser()
    add_data_options(parser)
    return parser.parse_args([str(word) for word in words])


def test_options_become_roles():
    assert roles_from(parse()) == Roles()
    args = parse("--positive", "-1", "--lower-is-positive", "--one-vs-rest", "--element", "0")
    assert roles_from(args) == Roles(positive="-1", lower_is_positive=True, rest=True, element=0)


def test_notes_and_rows_left_out_go_to_standard_error(capsys):
    assert_read(load_scores(SAVED / "r_write_csv.csv", parse()))
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "1 of class 'ok'. See row 42." in printed.err


def test_a_second_file_is_joined_and_its_name_cannot_steer_the_terminal(tmp_path, capsys):
    scores, labels = tmp_path / "scores.csv", tmp_path / "\x1b[2Jlabels.csv"
    scores.write_bytes(text("key,score", "{i},{s}"))
    labels.write_bytes(text("key,label", "{i},{y}"))
    assert_read(load_scores(scores, parse("--labels", labels, "--id", "key")))
    printed = capsys.readouterr().err
    assert "\\x1b[2Jlabels.csv" in printed
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    ("words", "cause"), [(["--id", "a"], "`labels`"), (["--labels", "-"], "one")]
)
def test_options_that_do_not_go_together(words, cause):
    with pytest.raises(InputError, match=cause):
        load_scores("-", parse(*words))


@pytest.mark.parametrize("name", ["evaluate", "choose", "compare", "check", "report", "apply"])
def test_help_leads_with_an_example_and_the_usual_options(command, name):
    short, whole = command(name, "--help"), command(name, "--help-all")
    assert (short.status, whole.status) == (0, 0)
    assert short.out.splitlines()[2].startswith(f"example: thresholdlab {name} ")
    assert short.out.count("\n  -") <= 13
    assert "--sheet" in whole.out
