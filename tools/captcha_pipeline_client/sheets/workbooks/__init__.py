"""Workbooks (.xlsx, .xls, .ods), read as the sheet shows them."""
