"""One self-contained page: the findings in words, then plots and tables.

A further part of the report is a function from `Results` to a `Section`, listed in `SECTIONS`.
"""

from hwsim.study.report.page import Section, Table, write_page
from hwsim.study.report.plots import Drawing, Plot
from hwsim.study.report.sections import SECTIONS, write

__all__ = ["SECTIONS", "Drawing", "Plot", "Section", "Table", "write", "write_page"]
