"""Reads an exported file back, as the tool that it is for would."""

import csv
import io

import openpyxl
import polars as pl


def read(response, file_format):
    assert response.status_code == 200, response.text
    assert int(response.headers["Content-Length"]) == len(response.content)
    data = io.BytesIO(response.content)
    if file_format == "parquet":
        return pl.read_parquet(data).to_dicts()
    if file_format == "xlsx":
        sheets = [list(sheet.values) for sheet in openpyxl.load_workbook(data).worksheets[:-1]]
        return [dict(zip(rows[0], row, strict=True)) for rows in sheets for row in rows[1:]]
    rows = csv.DictReader(io.StringIO(response.text, newline=""))
    return [{name: value or None for name, value in row.items()} for row in rows]


def export(project, file_format, path="/usage", **params):
    return read(project.get(path, format=file_format, **params), file_format)
