"""Every paper notebook on the whole bundled study, as `make reproduce` runs them."""

import pandas as pd

from aebench.report.driver import paper_notebooks
from aebench.report.record import differences
from aebench.resources import resource


def test_the_committed_tables_are_what_the_notebooks_write(cli, tmp_path):
    cli("reproduce", "--out", tmp_path)
    committed = resource("figures/bundled")
    for notebook in paper_notebooks():
        assert differences(notebook.stem, tmp_path, committed / notebook.parent.name) == []
    assert len(tables := [*committed.glob("knowsum/*.csv"), *committed.glob("extensions/holdout*.csv")]) == 11
    for path in tables:
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / path.name), pd.read_csv(path), rtol=0.02)
    assert all(path.stat().st_size > 10_000 for path in tmp_path.glob("*.png"))
