"""nbdev processors that turn a notebook into a page of the site. pyproject.toml names them."""

import ast
import re
from collections import Counter
from pathlib import Path
from typing import Any

from fastcore.nbio import mk_cell
from nbdev.process import Processor

from aebench import _modidx

_INDEX: dict[str, Any] = _modidx.d
_PAGES = {
    name: page.partition("#")[0] for each in _INDEX["syms"].values() for name, (page, _) in each.items()
}
_DEFINITIONS = ast.FunctionDef, ast.ClassDef


def _statements(cell: Any) -> list[ast.stmt]:
    return (cell.parsed_() or []) if cell.cell_type == "code" and cell.get("source") else []


class ShowSource(Processor):
    """Keeps the exported code in its page, where nbdev would show signatures only. Imports are folded."""

    def begin(self) -> None:
        cells, self.exports = [], any("export" in cell.directives_ for cell in self.nb.cells)
        for cell in self.nb.cells:
            statements, exported = _statements(cell), "export" in cell.directives_
            if cell.cell_type == "code" and cell.directives_.keys() & {"hide", "default_exp"}:
                continue
            importing = statements and isinstance(statements[0], ast.Import | ast.ImportFrom)
            if importing and not cell.outputs and not re.search(r"nbs/(guides/|index)", str(self.nb.path_)):
                summary = "Imports" if exported or not self.exports else "Imports for the examples"
                cell.source = f'#| code-fold: true\n#| code-summary: "{summary}"\n{cell.source}'
            if exported:
                cell.source = f"#| classes: exported\n{cell.source}"
                if names := [each.name for each in statements if isinstance(each, _DEFINITIONS)]:
                    cells.append(mk_cell("".join(f"[]{{#def-{name}}}" for name in names), "markdown"))
            cells.append(cell)
        self.nb.cells = cells


class Link(Processor):
    """Links a `name` to its definition, if the notebook imports it or only one class is called so.

    nbdev's own linker takes any function of that name, and so links the column `score` to a benchmark.
    Links that leave nbs/ lead to the files that `make docs` copies to the site's root.
    """

    def begin(self) -> None:
        classes = [name for name in _PAGES if re.fullmatch(r"[a-z_.]+\.[A-Z]\w*", name)]
        counts = Counter(name.rpartition(".")[2] for name in classes)
        self.names = {short: name for name in classes if counts[short := name.rpartition(".")[2]] == 1}
        for cell in self.nb.cells:
            for each in _statements(cell) if "export" in cell.get("directives_", {}) else []:
                if isinstance(each, ast.ImportFrom):
                    self.names |= {alias.name: f"{each.module}.{alias.name}" for alias in each.names}
        self.page = Path(self.nb.path_).as_posix().rpartition("nbs/")[2].removesuffix(".ipynb")

    def _linked(self, found: re.Match[str]) -> str:
        name: str = self.names.get(found["name"]) or found["name"]
        if name not in _PAGES or _PAGES[name] == f"{self.page}.html":
            return found[0]
        page = "../" * self.page.count("/") + _PAGES[name].replace(".html", ".ipynb")
        return f"[{found[0]}]({page}#def-{name.rpartition('.')[2]})"

    def _rewritten(self, text: str) -> str:
        text = text.replace(f"]({'../' * (self.page.count('/') + 1)}", "](/")
        return re.sub(r"(?ms)^```.*?^```|^#.*?$|\[[^\]\n]*\]\(|`(?P<name>[\w.]+)`", self._linked, text)

    def cell(self, cell: Any) -> None:
        if cell.cell_type == "markdown" and cell.get("source"):
            cell.source = self._rewritten(cell.source)
        for output in cell.get("outputs", []):
            if "text/markdown" in output.get("data", {}):
                output["data"]["text/markdown"] = self._rewritten("".join(output["data"]["text/markdown"]))


def plain_html(cell: Any) -> None:
    """Hands over an HTML output as Markdown, or Quarto would load jQuery and RequireJS from a CDN."""
    for data in (output.get("data", {}) for output in cell.get("outputs", [])):
        if html := "".join(data.pop("text/html", "")):
            data["text/markdown"] = f"::: from-code\n````{{=html}}\n{html}\n````\n:::\n"
