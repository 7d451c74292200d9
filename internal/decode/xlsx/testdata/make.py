"""Writes the workbooks of this directory. Needs openpyxl and LibreOffice."""

import datetime as dt
import pathlib
import subprocess
import tempfile

import openpyxl
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

for year, epoch in ("1900", CALENDAR_WINDOWS_1900), ("1904", CALENDAR_MAC_1904):
    book = openpyxl.Workbook()
    book.epoch = epoch
    sheet = book.active
    sheet.title = "März"
    for row in (
        ["Orders of March"],
        [],
        ["text", "number", "when", "other"],
        ['Köln "x" <y>\nz', 0.1 + 0.2, dt.datetime(2026, 3, 1, 10, 0, 7), "#N/A"],
        [CellRichText("plain ", TextBlock(InlineFont(b=True), "bold")), 1e20, dt.date(1999, 12, 31), False],
        [],
        [None, 1.5e-7, dt.time(0, 0, 7), "=2*21"],
        ["merged", None, dt.timedelta(hours=36, minutes=5), " 007 "],
    ):
        sheet.append(row)
    sheet.merge_cells("A8:B8")
    for title, state in ("rates", "hidden"), ("April", "visible"):
        other = book.create_sheet(title)
        other.append(["key", "value"])
        other.append([title, 12345678901234])
        other.sheet_state = state
    book.create_sheet("empty")
    name = f"openpyxl-{year}.xlsx"
    book.save(name)
    with tempfile.TemporaryDirectory() as out:
        subprocess.run(["soffice", "--headless", "--convert-to", "xlsx", "--outdir", out, name], check=True)
        pathlib.Path(f"libreoffice-{year}.xlsx").write_bytes(pathlib.Path(out, name).read_bytes())
