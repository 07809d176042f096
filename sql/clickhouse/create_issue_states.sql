-- Every change that someone made to an issue's state; the latest is in force. An issue's changes
-- sort together, in order. "Regressed" is never stored: it follows from failure_issues.
CREATE TABLE IF NOT EXISTS issue_states
(
    project_id LowCardinality(String),
    fingerprint UInt64,
    -- Microseconds since 1970.
    version UInt64,
    state LowCardinality(String),
    -- Milliseconds since 1970. Null unless the issue is ignored for a time.
    ignored_until Nullable(Int64),
    changed_by String
)
ENGINE = ReplacingMergeTree
ORDER BY (project_id, fingerprint, version)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;
