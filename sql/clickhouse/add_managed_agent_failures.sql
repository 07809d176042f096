-- Failures of managed agents. This file stands alone and can be applied any number of times.

-- One row for each delivery of a failure: structured facts, with no user and no free text.
-- The sort key is an event's identity, so FINAL counts it once; the first delivery has the
-- highest version.
CREATE TABLE IF NOT EXISTS managed_agent_failures
(
    project_id LowCardinality(String),
    timestamp DateTime64(3, 'UTC') CODEC(Delta, ZSTD),
    event_id String CODEC(ZSTD),
    version UInt64 CODEC(ZSTD),
    agent_id LowCardinality(String) CODEC(ZSTD),
    agent_name LowCardinality(String) CODEC(ZSTD),
    agent_version LowCardinality(String) CODEC(ZSTD),
    session_id String CODEC(ZSTD),
    fingerprint UInt64 CODEC(ZSTD),
    category LowCardinality(String) CODEC(ZSTD),
    operation LowCardinality(String) CODEC(ZSTD),
    outcome LowCardinality(String) CODEC(ZSTD),
    error_class LowCardinality(String) CODEC(ZSTD),
    error_code LowCardinality(String) CODEC(ZSTD),
    http_status UInt16 CODEC(ZSTD),
    frames Array(Tuple(line UInt32, column UInt32)) CODEC(ZSTD),
    provider LowCardinality(String) CODEC(ZSTD),
    model LowCardinality(String) CODEC(ZSTD),
    guardrail Tuple(name String, stage String, attempt UInt32) CODEC(ZSTD),
    -- Written atomically with its part, so any change to a minute's rows changes its stamp.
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
TTL toDateTime(timestamp) + INTERVAL 90 DAY
SETTINGS index_granularity = 2048, deduplicate_merge_projection_mode = 'rebuild',
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;

-- Counts of deduplicated failures. A build is one bucket of time at one level of detail; the
-- fingerprint comes next in the key so that a page of issues reads only its own rows.
CREATE TABLE IF NOT EXISTS failure_rollups
(
    project_id LowCardinality(String),
    build UInt64 CODEC(ZSTD),
    built_at DateTime('UTC') DEFAULT now() CODEC(ZSTD),
    moment DateTime('UTC') CODEC(ZSTD),
    category LowCardinality(String),
    outcome LowCardinality(String),
    fingerprint UInt64,
    agent_id LowCardinality(String),
    agent_version LowCardinality(String),
    provider LowCardinality(String),
    model LowCardinality(String),
    failures UInt64 CODEC(T64, LZ4),
    failed UInt64 CODEC(T64, LZ4),
    retry UInt64 CODEC(T64, LZ4),
    rejected UInt64 CODEC(T64, LZ4),
    recovered UInt64 CODEC(T64, LZ4),
    passed_on_error UInt64 CODEC(T64, LZ4),
    -- Milliseconds since 1970.
    first_seen Int64 CODEC(T64, LZ4),
    last_seen Int64 CODEC(T64, LZ4)
)
ENGINE = MergeTree
PARTITION BY toYYYYMM(moment)
ORDER BY (project_id, build, fingerprint)
TTL moment + INTERVAL 90 DAY
SETTINGS index_granularity = 2048,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;

-- What each fingerprint stands for, and its span of life. It keeps only minima and maxima, so
-- a redelivery changes nothing. An issue goes with its last failure.
CREATE TABLE IF NOT EXISTS failure_issues
(
    project_id LowCardinality(String),
    fingerprint UInt64,
    category SimpleAggregateFunction(any, String),
    operation SimpleAggregateFunction(any, String),
    error_class SimpleAggregateFunction(any, String),
    error_code SimpleAggregateFunction(any, String),
    http_status SimpleAggregateFunction(any, UInt16),
    frames SimpleAggregateFunction(any, Array(Tuple(line UInt32, column UInt32))),
    guardrail_name SimpleAggregateFunction(any, String),
    guardrail_stage SimpleAggregateFunction(any, String),
    first_ever SimpleAggregateFunction(min, DateTime64(3, 'UTC')),
    last_ever SimpleAggregateFunction(max, DateTime64(3, 'UTC')),
    -- When the first and the latest failed or passed_on_error events happened, in milliseconds
    -- since 1970; null if there were none. An event cannot have happened after it arrived,
    -- whatever its sender's clock said.
    first_broken SimpleAggregateFunction(min, Nullable(Int64)),
    last_broken SimpleAggregateFunction(max, Nullable(Int64)),
    -- The latest of those that arrived within 15 minutes, and so was not imported history.
    last_live SimpleAggregateFunction(max, Nullable(Int64)),
    -- The same, of passed_on_error events alone.
    last_passed SimpleAggregateFunction(max, Nullable(Int64))
)
ENGINE = AggregatingMergeTree
ORDER BY (project_id, fingerprint)
TTL toDateTime(last_ever) + INTERVAL 90 DAY
SETTINGS index_granularity = 512,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;

CREATE MATERIALIZED VIEW IF NOT EXISTS failure_issues_feed TO failure_issues AS
WITH intDiv(9223372036854775807 - version, 1000) AS arrived,
    if(outcome IN ('failed', 'passed_on_error'),
        least(toUnixTimestamp64Milli(timestamp), arrived), NULL) AS broken,
    arrived - broken <= 15 * 60 * 1000 AS live
SELECT project_id, fingerprint, any(category) AS category, any(operation) AS operation,
    any(error_class) AS error_class, any(error_code) AS error_code,
    any(http_status) AS http_status, any(frames) AS frames,
    any(guardrail.name) AS guardrail_name, any(guardrail.stage) AS guardrail_stage,
    min(timestamp) AS first_ever, max(timestamp) AS last_ever,
    min(broken) AS first_broken, max(broken) AS last_broken,
    maxIf(broken, live) AS last_live,
    maxIf(broken, live AND outcome = 'passed_on_error') AS last_passed
FROM managed_agent_failures
GROUP BY project_id, fingerprint;
