-- One row for each delivery of a minute connected. Keyed, versioned and stamped as usage_events.
CREATE TABLE IF NOT EXISTS activity_events
(
    project_id LowCardinality(String),
    timestamp DateTime64(3, 'UTC') CODEC(Delta, ZSTD),
    event_id String CODEC(ZSTD),
    version UInt64 CODEC(ZSTD),
    agent_id LowCardinality(String) CODEC(ZSTD),
    agent_name LowCardinality(String) CODEC(ZSTD),
    agent_version LowCardinality(String) CODEC(ZSTD),
    session_id String CODEC(ZSTD),
    room String CODEC(ZSTD),
    participant_name String CODEC(ZSTD),
    anonymous Bool CODEC(ZSTD),
    -- Stored, not derived, because a participant's name can be erased.
    by_participant Bool CODEC(ZSTD),
    PROJECTION stamps
    (
        SELECT project_id, toStartOfMinute(timestamp), count(), min(version), max(version),
            sum(cityHash64(event_id, timestamp, version))
        GROUP BY project_id, toStartOfMinute(timestamp)
    )
)
ENGINE = ReplacingMergeTree(version)
PARTITION BY toYYYYMM(timestamp)
ORDER BY (project_id, timestamp, event_id)
SETTINGS index_granularity = 4096, deduplicate_merge_projection_mode = 'rebuild',
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;

-- Counts of deduplicated minutes, in builds as usage_rollups.
CREATE TABLE IF NOT EXISTS activity_rollups
(
    project_id LowCardinality(String),
    build UInt64 CODEC(ZSTD),
    built_at DateTime('UTC') DEFAULT now() CODEC(ZSTD),
    moment DateTime('UTC') CODEC(ZSTD),
    by_participant Bool CODEC(ZSTD),
    agent_id LowCardinality(String) CODEC(ZSTD),
    room String CODEC(ZSTD),
    participant_name String CODEC(ZSTD),
    anonymous Bool CODEC(ZSTD),
    minutes UInt64 CODEC(T64, ZSTD)
)
ENGINE = MergeTree
PARTITION BY toYYYYMM(moment)
ORDER BY (project_id, build, agent_id)
SETTINGS index_granularity = 2048,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;
