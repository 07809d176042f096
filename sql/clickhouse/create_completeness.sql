-- Exporters' counts of what they gave up. Keyed as usage_events, so a repeat counts once.
CREATE TABLE IF NOT EXISTS dropped_events
(
    project_id LowCardinality(String),
    timestamp DateTime64(3, 'UTC'),
    event_id String,
    version UInt64,
    kind LowCardinality(String),
    reason LowCardinality(String),
    count UInt64
)
ENGINE = ReplacingMergeTree(version)
ORDER BY (project_id, timestamp, event_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;

-- Lines and messages that the ingester refused, with none of their content. The key is a hash
-- of what was refused, so a redelivery counts once.
CREATE TABLE IF NOT EXISTS rejections
(
    project_id LowCardinality(String),
    digest UInt64,
    version UInt64,
    -- The event's own time where it can be read, and otherwise when it arrived.
    timestamp DateTime64(3, 'UTC'),
    -- Empty where the kind of event cannot be told.
    kind LowCardinality(String),
    field LowCardinality(String),
    reason LowCardinality(String)
)
ENGINE = ReplacingMergeTree(version)
ORDER BY (project_id, digest)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;

-- Test events, which are looked up by id and are in no report.
CREATE TABLE IF NOT EXISTS probes
(
    project_id String,
    timestamp DateTime64(3, 'UTC'),
    event_id String
)
ENGINE = ReplacingMergeTree
ORDER BY (event_id, project_id)
TTL toDateTime(timestamp) + INTERVAL 1 DAY
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;
