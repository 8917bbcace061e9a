"""A method whose `encoder` setting is a list."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import zerog_bench
from zerog_bench import UsageError

pytestmark = [pytest.mark.usefixtures("workdir"), pytest.mark.debug]
LINE = 'run --method attune --target beta --out out --set attune.encoder=["one","two"]'


@pytest.fixture
def two(make_encoder):
    shutil.copytree(make_encoder("bert"), "one")
    shutil.copytree(make_encoder("roberta"), "two")


def test_a_record_names_and_counts_both_and_goes_stale_with_the_second(two, cli, make_encoder):
    assert "Encoder: one + two." in " ".join(cli(LINE).out.split())
    for name in ("one", "two"):
        zerog_bench.run(
            methods="sbert", targets="beta", settings={"encoder": name}, out="out", debug=True
        )
    rows = zerog_bench.load_results("out").set_index("encoder")
    frozen = rows.total_parameters - rows.trainable_parameters
    assert frozen["one + two"] == frozen["one"] + frozen["two"]

    assert "(1 done)" in cli(f"""{LINE.replace("two", "./two")} --dry-run""").out
    shutil.copytree(make_encoder("roberta", seed=1), "two", dirs_exist_ok=True)
    assert "stale: encoder" in cli(f"{LINE} --dry-run").out


def test_a_dry_run_lists_only_the_one_that_is_missing(two):
    settings = {"attune.encoder": ["one", "nobody/nothing"]}
    plan = zerog_bench.run(
        methods="attune", targets="beta", settings=settings, dry_run=True, debug=True
    )
    assert plan.downloads.item() == {"nobody/nothing": None}


def test_a_folder_that_is_no_model_is_named(two, cli):
    Path("two/config.json").unlink()
    outcome = cli(LINE)
    assert (outcome.status, "'two' is not a saved model" in outcome.err) == (2, True)


def test_a_method_of_one_encoder_refuses_a_list(two):
    with pytest.raises(UsageError, match="encoder"):
        zerog_bench.predict("beta", method="sbert", settings={"sbert.encoder": ["one", "two"]})


def test_a_folder_named_like_a_number_is_still_a_name(two, cli):
    Path("one").rename("2024")
    assert cli("predict beta --out answers.csv --set attune.encoder=2024").status == 0


def test_predict_joins_two_small_encoders_unless_one_is_named():
    def answers(**settings):
        return zerog_bench.predict("beta", settings=settings)

    small = "sentence-transformers/all-MiniLM-L6-v2"
    both = answers(**{"attune.encoder": json.dumps([small, "intfloat/e5-small-v2"])})
    pd.testing.assert_frame_equal(answers(), both)
    pd.testing.assert_frame_equal(answers(encoder=small), answers(**{"attune.encoder": small}))
    assert not answers(encoder=small).score.equals(both.score)
