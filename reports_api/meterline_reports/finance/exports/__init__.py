"""Reports as files. Polars and XlsxWriter load only when a file is asked for."""
