"""What has been released keeps working. Add to these lists; never change or remove an entry.

Numbers are pinned only where they are exact, since correcting an estimate is no break.
"""

import json
import shutil
from dataclasses import fields
from importlib import import_module
from inspect import Parameter, signature
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd
import pytest
from sklearn.base import clone
from typer.main import get_command

import aebench
from aebench.cli import app

VERSION_1 = Path(__file__).parent / "files/format_1"
MMLU, DISEASES = "data/bundled/mmlu.parquet", "data/bundled/SmolLM2-360M-Instruct/diseases.parquet"

LOCAL = "--device --dtype --revision"
SERVED = "--base-url --concurrency=8 --max-requests --timeout=300 --ray"
COMMANDS = {
    "estimate": "target --reference --method=auto --level=0.9 --balanced --by --options --answer-after "
    "--labels --ignore-labels --fail-under --report --variant=ours --column --seed=0 --json",
    "suggest": "target --out -n --width --reference --level=0.9 --balanced --options --answer-after "
    "--column --seed=0",
    "unseen": "answers -t=9 --method=auto -k --level=0.9 --by --catalogue --cluster --threshold --gain "
    "--plot --report --column --seed=0 --json",
    "collect": "--model --out --task --suite --limit --max-prompt-tokens=2048 --max-new-tokens=256 "
    f"--batch-tokens --column --options --instruction {LOCAL} {SERVED}",
    "sample": "--model --out --app --prompt -n=1000 --temperature=1.0 --split --questions --search "
    f"--thesaurus --max-prompt-tokens=2048 --max-new-tokens --batch-size --seed=0 {LOCAL} {SERVED}",
    "reproduce": "--study=bundled --only --profile=quick --out --seed=0",
}
FUNCTIONS = {name: f"aebench:{name}" for name in COMMANDS} | {"collect": "aebench.collect.runner:collect"}

# Each callable's arguments that may be given by position, in their order.
POSITIONAL = {
    "aebench:estimate": "target reference method level balanced",
    "aebench:suggest": "target n reference",
    "aebench:unseen": "answers t method level",
    "aebench:sample": "model app",
    "aebench:reproduce": "study only profile out seed",
    "aebench:resource": "relative",
    "aebench.collect.runner:collect": "model task",
    "aebench.capability.features:Feature": "compute basis description",
    "aebench.capability.items:confidence": "records variant",
    "aebench.capability.protocol:same_dataset": "study profile seed methods",
    "aebench.capability.regressors:Regressor": "fit cost has_variants",
    "aebench.capability.regressors:split_by_split": "make x y tuning",
    "aebench.collect.encoding:Request": "prompt tokens continuations shortened options",
    "aebench.collect.suite:Dataset": "template download question",
    "aebench.collect.tasks:Item": "id context question choices label answers group",
    "aebench.collect.tasks:Template": "kind instruction context_label question_label",
    "aebench.records.study:load_study": "name",
    "aebench.report.single:table3": "study results",
    "aebench.report.single:table3_ranking": "table seed",
}
METHOD_CLASSES = {
    "direct:AverageTrain": "",
    "direct:AverageConfidence": "variant",
    "direct:ConfidenceThreshold": "threshold variant",
    "direct:TemperatureScaling": "variant",
    "direct:ATC": "variant",
    "meta:MetaModel": "features regressor variant set_size draws seed",
    "baselines:DifferenceOfConfidences": "",
    "baselines:Isotonic": "",
    "baselines:COT": "",
    "default:Auto": "balanced",
}
POSITIONAL |= {f"aebench.capability.{name}": each for name, each in METHOD_CLASSES.items()}

REGISTRIES = {
    "capability.features:FEATURES": "token_difference deep_gini margin entropy mde conf_count_0.8 "
    "conf_profile",
    "capability.methods:DIRECT": "avg_train avg_confidence conf_threshold_0.8 temperature_scaling atc",
    "capability.protocol:PROFILES": "quick paper",
    "capability.regressors:REGRESSORS": "linear knn mlp xgboost",
    "collect.loading:BACKENDS": "",
    "collect.suite:DATASETS": "cosmosqa halu_dialogue halu_summarization hellaswag mmlu imdb amazon "
    "triviaqa_web triviaqa_wiki squad_v2",
    "knowsum.forecasts:METHODS": "good_toulmin efron_thisted sgt_binomial sgt_poisson chao pitman_yor auto",
    "records.table:READERS": "",
}
OTHER_NAMES = {
    "aebench": "Estimate Unseen InputError",
    "aebench.capability.base": "Method",
    "aebench.capability.features": "Sets",
    "aebench.collect.backend": "Backend",
    "aebench.records.table": "Records",
    "aebench.resources": "resource",
}

ESTIMATE_KEYS = "value low high method n warnings level labelled balanced basis passed"
UNSEEN_KEYS = """seen unseen total skr low high method t level clipped n queries invalid coverage paper_total
paper_skr paper_k backtest_t backtest_error gain gain_queries curve warnings"""


@pytest.mark.parametrize("name", COMMANDS)
def test_flags_keywords_and_defaults(name):
    flags = {flag: each for each in get_command(app).commands[name].params for flag in each.opts}
    keywords = signature(resolve_name(FUNCTIONS[name])).parameters
    for flag, _, default in (each.partition("=") for each in COMMANDS[name].split()):
        defaults = [flags[flag].default]
        if flag != "--json":
            defaults.append(keywords[flag.lstrip("-").replace("-", "_")].default)
        assert not default or set(map(str, defaults)) == {default}, flag
    released = {each.partition("=")[0] for each in COMMANDS[name].split()}
    assert not [each.name for each in flags.values() if each.required and not released & set(each.opts)]


@pytest.mark.parametrize("name", POSITIONAL)
def test_arguments_by_position(name):
    released, found = POSITIONAL[name].split(), list(signature(resolve_name(name)).parameters.values())
    assert [each.name for each in found[: len(released)]] == released
    assert all(each.kind is Parameter.POSITIONAL_OR_KEYWORD for each in found[: len(released)])
    assert {each.name for each in found[len(released) :] if each.default is Parameter.empty} <= {"out"}


@pytest.mark.parametrize("name", METHOD_CLASSES)
def test_method_classes(bundled, name):
    method, outputs = resolve_name(f"aebench.capability.{name}")(), bundled("cosmosqa")
    assert isinstance(method, resolve_name("aebench.capability.base:Method"))
    assert 0 < clone(method).fit(outputs[:1000]).estimate(outputs[1000:].drop(columns="score")) < 1


def test_methods_by_name(bundled):
    outputs = bundled("cosmosqa")
    others = "auto isotonic difference_of_confidences cot conf_threshold_0.9 conf_count_0.7:knn"
    others += " mde_fitted:linear margin+entropy+mde:linear"
    for name in [*REGISTRIES["capability.methods:DIRECT"].split(), *others.split()]:
        for variant in ("ours", "paper"):
            result = aebench.estimate(outputs[1000:], outputs[:1000], name, variant=variant)
            assert result.method == name and 0 < result.value < 1


def test_names_that_plugins_import():
    for name, entries in REGISTRIES.items():
        assert set(entries.split()) <= set(resolve_name(f"aebench.{name}"))
    for module, names in OTHER_NAMES.items():
        assert all(callable(getattr(import_module(module), name)) for name in names.split())


def test_fields_and_json_keys(cli):
    estimate = json.loads(cli("estimate", aebench.resource(MMLU), "--json").stdout)
    unseen = json.loads(cli("unseen", aebench.resource(DISEASES), "--json").stdout)
    for keys, printed, result in [
        (ESTIMATE_KEYS, estimate, aebench.Estimate),
        (UNSEEN_KEYS, unseen, aebench.Unseen),
    ]:
        assert set(keys.split()) <= printed.keys() & {each.name for each in fields(result)}
    assert {"t", "queries", "total", "low", "high"} <= unseen["curve"][0].keys()


def test_columns_of_tables(bundled):
    groups = aebench.estimate(bundled("mmlu")[:200], by="group")
    assert {"group", "rank", *ESTIMATE_KEYS.split()} <= set(groups)
    assert {"model", *UNSEEN_KEYS.split()} <= set(aebench.unseen(aebench.resource(DISEASES), by="model"))
    sheet = aebench.suggest(bundled("mmlu").drop(columns="score"))
    assert {"to_label", "score", "selection_prob", "label_order"} <= set(sheet)
    assert {"n", "width_now", "width_after", "labels_needed"} <= sheet.attrs.keys()


def test_reproduce_takes_each_notebooks_name_and_writes_into_out(tmp_path):
    with pytest.raises(aebench.InputError, match="Unknown notebook") as refusal:
        aebench.reproduce(only="none")
    names = "datasets rq1 rq2 rq3 verdicts beyond knowledge retrieval diversity holdout"
    assert all(name in str(refusal.value) for name in names.split())
    written = aebench.reproduce(only="datasets", out=tmp_path)
    assert {tmp_path / name for name in ("table1.csv", "table2.csv", "datasets.json")} <= set(written)


@pytest.mark.parametrize(
    ("name", "rows", "columns"),
    [
        ("cosmosqa", 2000, "id logprobs score"),
        ("mmlu", 2000, "id logprobs score group"),
        ("halu_summarization", 600, "id logprobs score"),
        ("SmolLM2-360M-Instruct/diseases", 5491, "query answer item"),
    ],
)
def test_bundled_files_that_the_docs_open(name, rows, columns):
    table = pd.read_parquet(aebench.resource(f"data/bundled/{name}.parquet"))
    assert len(table) == rows and set(columns.split()) <= set(table)


def test_files_of_format_version_1_open():
    choices, written = (aebench.estimate(VERSION_1 / f"{name}.parquet") for name in ("towns", "open"))
    assert (choices.n, written.n) == (3, 2)
    assert choices.value == pd.read_parquet(VERSION_1 / "towns.parquet")["score"].mean()
    assert aebench.estimate(*[VERSION_1 / "open.parquet"] * 2, "avg_train").value == written.value
    assert aebench.unseen(VERSION_1 / "answers.parquet").queries == 12


@pytest.mark.filterwarnings("ignore:.*reached the limit")
def test_a_run_of_format_version_1_can_be_extended(tmp_path):
    out, model = shutil.copytree(VERSION_1, tmp_path / "run"), "google/flan-t5-small"
    aebench.sample(model, prompt="Name a town.", n=15, max_new_tokens=6, out=out)
    old, new = (pd.read_parquet(folder / "answers.parquet") for folder in (VERSION_1, out))
    assert new[:12].equals(old) and len(new) == 15
    assert resolve_name(FUNCTIONS["collect"])(model, out / "towns.jsonl", out=out)["items"][0] == 3
