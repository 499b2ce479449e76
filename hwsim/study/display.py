"""How the results of any command show at a prompt and in a notebook."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hwsim.study.findings import Findings
    from hwsim.study.report import Table


class Displayed:
    """Results, which show as their findings in words."""

    if TYPE_CHECKING:

        @property
        def findings(self) -> Findings: ...

    def _overview(self) -> Table | None:
        return None

    def __repr__(self) -> str:
        return str(self.findings)

    def _repr_html_(self) -> str:
        from hwsim.study.report.page import templates

        parts = {"findings": self.findings, "table": self._overview()}
        return templates().get_template("notebook.html").render(parts)
