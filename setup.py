"""Reads the requirements from settings.ini, and puts the data and the paper notebooks into the wheel."""

import json
import shutil
from configparser import ConfigParser
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).parent
config = ConfigParser()
config.read_string((ROOT / "settings.ini").read_text(encoding="utf-8"))
lists = {key: value.strip().splitlines() for key, value in config["DEFAULT"].items()}


class BuildWithResources(build_py):
    """Copies what `aebench reproduce` reads to where `aebench.resources` looks for it."""

    def run(self) -> None:
        super().run()
        for folder in ("data", "nbs/papers"):
            target = Path(self.build_lib, "aebench", "_resources", folder)
            shutil.rmtree(target, ignore_errors=True)
            shutil.copytree(ROOT / folder, target, ignore=shutil.ignore_patterns(".*"))
            for path in target.rglob("*.ipynb"):  # papermill makes the outputs anew
                notebook = json.loads(path.read_bytes())
                for cell in notebook["cells"]:
                    cell.get("outputs", []).clear()
                path.write_text(json.dumps(notebook, indent=1), encoding="utf-8")


setup(
    install_requires=lists["requirements"],
    extras_require={k.removeprefix("extra_"): v for k, v in lists.items() if k.startswith("extra_")},
    cmdclass={"build_py": BuildWithResources},
)
