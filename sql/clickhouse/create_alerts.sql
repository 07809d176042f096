-- Where alerts go, as JSON that holds their secrets. The key is the name, so that setting a
-- destination again replaces it. Removing one writes its row again, empty.
CREATE TABLE IF NOT EXISTS alert_destinations
(
    name String,
    -- Microseconds since 1970.
    version UInt64,
    settings String
)
ENGINE = ReplacingMergeTree(version)
ORDER BY name
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;

-- The latest incident about each subject, which is the key because that is how a signal finds
-- it. Times here and below are in milliseconds since 1970.
CREATE TABLE IF NOT EXISTS alert_incidents
(
    project_id LowCardinality(String),
    kind LowCardinality(String),
    subject String,
    -- Counts the subject's incidents, so that every worker derives the same key for the next.
    number UInt32,
    -- The issue that it is about, if any.
    fingerprint String,
    opened_at Int64,
    last_signalled Int64
)
ENGINE = ReplacingMergeTree(last_signalled)
ORDER BY (project_id, kind, subject)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;

-- One alert on its way to one destination, which is the key. Each attempt writes the row again.
-- Raising an alert twice changes nothing, because the row with the higher version stands.
CREATE TABLE IF NOT EXISTS alert_deliveries
(
    project_id LowCardinality(String),
    key String,
    destination LowCardinality(String),
    raised_at Int64,
    -- The alert, as JSON.
    alert String CODEC(ZSTD),
    money Bool,
    status Enum8('pending' = 0, 'failed' = 1, 'delivered' = 2),
    attempts UInt32,
    due_at Int64,
    last_error LowCardinality(String),
    version UInt64 MATERIALIZED bitShiftLeft(toUInt64(status), 32) + attempts
)
ENGINE = ReplacingMergeTree(version)
ORDER BY (project_id, key, destination)
TTL toDateTime(intDiv(raised_at, 1000)) + INTERVAL 90 DAY
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;
