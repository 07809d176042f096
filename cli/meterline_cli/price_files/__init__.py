"""Price books as people write them: YAML, or CSV from a spreadsheet."""
