-- A row here closes a month, and commits the lines that were written under its id. It is never
-- replaced: if two processes close one month at once, the first row stands.
CREATE TABLE IF NOT EXISTS closings
(
    project_id String,
    month String,
    tz String,
    closed_at DateTime64(6, 'UTC') DEFAULT now64(6),
    id UInt64,
    closed_by String
)
ENGINE = MergeTree
ORDER BY (project_id, month, closed_at)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;

-- The sums of a closed month, and of the month before it, by all that a statement can be grouped
-- by. A month is read whole. No label is in the key, so an UPDATE can remove a name and leave
-- every total as it was. Money is in picodollars.
CREATE TABLE IF NOT EXISTS statement_lines
(
    project_id LowCardinality(String),
    closing UInt64 CODEC(ZSTD),
    month LowCardinality(String) CODEC(ZSTD),
    -- By the quarter of an hour where the month begins or ends in some time zone.
    moment DateTime('UTC') CODEC(ZSTD),
    agent_id LowCardinality(String) CODEC(ZSTD),
    provider LowCardinality(String) CODEC(ZSTD),
    model LowCardinality(String) CODEC(ZSTD),
    annotations Map(LowCardinality(String), String) CODEC(ZSTD),
    participant_name String CODEC(ZSTD),
    anonymous Bool CODEC(ZSTD),
    room String CODEC(ZSTD),
    charged_principal String CODEC(ZSTD),
    service_account LowCardinality(String) CODEC(ZSTD),
    cost Int128 CODEC(ZSTD),
    below_list Int128 CODEC(ZSTD),
    calls UInt64 CODEC(T64, ZSTD),
    unpriced_calls UInt64 CODEC(T64, ZSTD)
)
ENGINE = MergeTree
ORDER BY (project_id, closing, month)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;
