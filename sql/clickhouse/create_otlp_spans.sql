-- The shape of recent traces: who is whose parent, and which spans name an agent. A trace
-- arrives in pieces, children first, and this is how a later piece finds the earlier ones.
-- It is read only by trace, hence the key and the small granules; a partition is a day. No
-- report reads it. A span that is sent again has a row for each delivery.
-- Rows are short-lived and come in small inserts, which codecs would only slow down.
CREATE TABLE IF NOT EXISTS otlp_spans
(
    project_id LowCardinality(String),
    trace_id String,
    span_id String,
    parent_id String,
    -- Microseconds since 1970, shared by the spans of one insert.
    arrived UInt64,
    -- Milliseconds since 1970: the timestamp of the span's events.
    ended Int64,
    has_usage Bool,
    -- The category of the span's failure, if it has one.
    failure String,
    -- A call that its parent made and then gave up for another.
    is_attempt Bool,
    agent_id String,
    agent_name String,
    agent_version String,
    session_id String
)
ENGINE = MergeTree
PARTITION BY intDiv(arrived, 86400000000)
ORDER BY (project_id, trace_id)
TTL toDateTime(intDiv(arrived, 1000000), 'UTC') + INTERVAL 2 DAY
SETTINGS index_granularity = 256, min_compress_block_size = 8192, ttl_only_drop_parts = 1,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;
