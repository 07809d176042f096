-- Every version of every project's price book, as JSON. The latest is in force.
CREATE TABLE IF NOT EXISTS price_books
(
    project_id String,
    -- Microseconds since 1970.
    version UInt64,
    changed_by String,
    book String CODEC(ZSTD)
)
ENGINE = ReplacingMergeTree
ORDER BY (project_id, version)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;

-- List prices that an operator loaded, in genai-prices' JSON format. The latest is in force.
CREATE TABLE IF NOT EXISTS list_prices
(
    version UInt64,
    prices String CODEC(ZSTD)
)
ENGINE = ReplacingMergeTree
ORDER BY version
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;
