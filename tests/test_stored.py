"""What was stored stays readable, and a run that fails does it no harm."""

import json
import resource
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import aebench
from aebench import InputError
from aebench.collect.runner import collect
from aebench.records.store import read_stored, write_stored

FLAN, VERSION_1 = "google/flan-t5-small", Path(__file__).parent / "files/format_1"


def test_files_of_format_version_1_open():
    choices, written = (aebench.estimate(VERSION_1 / f"{name}.parquet") for name in ("towns", "open"))
    assert [choices.n, choices.value, written.n] == [
        3,
        pd.read_parquet(VERSION_1 / "towns.parquet")["score"].mean(),
        2,
    ]
    assert (
        aebench.estimate(VERSION_1 / "open.parquet", VERSION_1 / "open.parquet", "avg_train").value
        == written.value
    )
    assert aebench.unseen(VERSION_1 / "answers.parquet").queries == 12


@pytest.mark.filterwarnings("ignore:.*reached the limit")
def test_a_run_of_format_version_1_can_be_extended(tmp_path):
    out = shutil.copytree(VERSION_1, tmp_path / "run")
    aebench.sample(FLAN, prompt="Name a town.", n=15, max_new_tokens=6, out=out)
    old, new = (pd.read_parquet(folder / "answers.parquet") for folder in (VERSION_1, out))
    assert new[:12].equals(old) and len(new) == 15
    assert collect(FLAN, out / "towns.jsonl", out=out)["items"][0] == 3


@pytest.mark.parametrize("version", [2, "2.0-beta"])
def test_a_newer_format_is_refused_by_name(tmp_path, version):
    table = pq.read_table(VERSION_1 / "towns.parquet")
    settings = json.loads(table.schema.metadata[b"aebench"]) | {
        "format_version": version,
        "table": "something new",
    }
    pq.write_table(
        table.replace_schema_metadata({"aebench": json.dumps(settings)}), path := tmp_path / "towns.parquet"
    )
    before = path.read_bytes()
    for attempt in (
        aebench.estimate,
        aebench.unseen,
        lambda _: collect(FLAN, VERSION_1 / "towns.jsonl", out=tmp_path),
    ):
        with pytest.raises(InputError, match=f"towns.parquet has format version {version}"):
            attempt(path)
    assert path.read_bytes() == before


@pytest.mark.filterwarnings("ignore:.*reached the limit")
def test_no_room_to_write(command, tmp_path):
    out = shutil.copytree(VERSION_1, tmp_path / "run")
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    write_stored(*read_stored(out / "answers.replies.parquet"), sized := tmp_path / "sized.parquet")
    room = sized.stat().st_size + 500  # enough for a batch, and not for them all

    arguments = [
        "--model",
        FLAN,
        "--prompt",
        "Name a town.",
        "--max-new-tokens",
        6,
        "--batch-size",
        10,
        "-n",
        200,
    ]
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))}
    done = subprocess.run(
        command("sample", *arguments, "--out", out), capture_output=True, text=True, **limited
    )
    assert done.returncode == 1 and "File too large" in done.stderr and "Traceback" not in done.stderr
    assert all((out / name).read_bytes() == content for name, content in before.items())
    assert not list(out.rglob("*.tmp"))

    (out / ".answers.parquet.123.tmp").write_bytes(b"PAR1 left by a killed run")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("aebench.collect.local.LocalModel.draw", None)  # every reply was kept
        assert (
            aebench.sample(FLAN, prompt="Name a town.", n=200, max_new_tokens=6, out=out)["queries"][0] == 200
        )
    assert not list(out.rglob("*.tmp"))
