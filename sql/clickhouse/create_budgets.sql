-- A project's budgets. The key is the name, so that setting a budget again replaces it.
-- Removing one writes its row again.
CREATE TABLE IF NOT EXISTS budgets
(
    project_id String,
    name String,
    -- Microseconds since 1970.
    version UInt64,
    removed Bool,
    id String,
    -- Picodollars.
    amount Int128,
    period LowCardinality(String),
    tz LowCardinality(String),
    -- 'project', 'agent', 'user' or 'annotation:KEY', and which agent, user or value.
    scope String,
    value String,
    -- Percentages of the amount.
    thresholds Array(UInt16)
)
ENGINE = ReplacingMergeTree(version)
ORDER BY (project_id, name)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;
