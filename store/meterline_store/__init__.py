"""The ClickHouse connection, migrations, rollups and revisions."""
