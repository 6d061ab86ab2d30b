"""`--ray`, on a real cluster of two workers that is bound to loopback."""

import json
import os
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import psutil
import pytest
from huggingface_hub.constants import HF_HOME

import aebench
from aebench import InputError
from aebench.collect.runner import collect

pytestmark = pytest.mark.filterwarnings("ignore:.*reached the limit")
FLAN = "google/flan-t5-small"
CLUSTER = """
import sys
from ray.cluster_utils import Cluster

cluster = Cluster()
for cpus in (0, 1, 1):
    cluster.add_node(num_cpus=cpus, object_store_memory=10**8, include_dashboard=False)
print("address", cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    # Even with usage reporting off, Ray queries cloud metadata addresses, unless it finds this file.
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    ours = {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }  # the second means loopback
    env = os.environ | ours | {"HOME": str(home), "HF_HOME": HF_HOME}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], env=env, **pipes) as head:
        address = next(line.split()[1] for line in head.stdout if line.startswith("address"))
        assert address.startswith("127.0.0.1:")
        yield address, env, psutil.Process(head.pid)


def test_the_same_rows_as_one_process_though_a_worker_is_killed(cluster, command, wait_until, tmp_path):
    address, env, head = cluster
    rows = [
        {"question": f"What is {i} + {i}?", "choices": [str(2 * i), str(i)], "label": "A"}
        for i in range(1, 161)
    ]
    (task := tmp_path / "sums.jsonl").write_text("\n".join(map(json.dumps, rows)))
    arguments = ["collect", "--model", FLAN, "--task", task, "--batch-tokens", 100, "--ray", address]
    with subprocess.Popen(command(*arguments, "--out", tmp_path / "ray"), env=env) as run:
        wait_until(lambda: len(list(tmp_path.glob("ray/sums.parts/[0-9]*"))) >= 10, run)
        doomed = max(loaded(head), key=lambda each: each.cpu_times().user)
        doomed.suspend()  # or it might finish the task before the other has loaded
        try:
            wait_until(lambda: len(loaded(head)) == 2, run)
            assert not (tmp_path / "ray/sums.parquet").exists()
        finally:
            doomed.kill()
    assert run.returncode == 0
    collect(FLAN, task, out=tmp_path / "one", batch_tokens=100)
    spread, single = (pd.read_parquet(tmp_path / each / "sums.parquet") for each in ("ray", "one"))
    assert spread.drop(columns="logprobs").equals(single.drop(columns="logprobs"))
    assert np.allclose(np.stack(spread["logprobs"]), np.stack(single["logprobs"]), atol=1e-4)


def loaded(head):
    return [each for each in head.children(recursive=True) if has_model(each)]


def has_model(process):
    try:
        return "_Worker" in " ".join(process.cmdline()) and process.memory_info().rss > 4e8
    except psutil.Error:
        return False


def test_a_cluster_carries_on_what_one_process_began(cluster, cli, tmp_path):
    address, env, _ = cluster
    how = {"prompt": "Name an animal.", "max_new_tokens": 4, "batch_size": 10}
    aebench.sample(FLAN, n=10, out=tmp_path / "ray", **how)
    flags = [part for key, value in how.items() for part in (f"--{key.replace('_', '-')}", value)]
    cli("sample", "--model", FLAN, "-n", 40, *flags, "--out", tmp_path / "ray", "--ray", address, env=env)
    aebench.sample(FLAN, n=40, out=tmp_path / "one", **how)
    spread, single = (pd.read_parquet(tmp_path / each / "answers.parquet") for each in ("ray", "one"))
    assert spread.equals(single)


def test_no_cluster(tmp_path):
    with socket.socket() as closed, pytest.raises(InputError, match="There is no Ray cluster at 127.0.0.1"):
        closed.bind(("127.0.0.1", 0))
        aebench.sample(FLAN, prompt="Hi", out=tmp_path, ray=f"127.0.0.1:{closed.getsockname()[1]}")
