-- One row for each delivery of a billed call. The sort key is an event's identity, so FINAL
-- counts it once, and it leads with project and time because every report does.
-- Money is in picodollars (1e-12 USD).
CREATE TABLE IF NOT EXISTS usage_events
(
    project_id LowCardinality(String),
    timestamp DateTime64(3, 'UTC') CODEC(Delta, ZSTD),
    event_id String CODEC(ZSTD),
    -- 2^63 - 1 - now in microseconds for a delivery, so that the first one stands. A repriced
    -- row's is above 2^63, so that it beats every delivery.
    version UInt64 CODEC(ZSTD),
    agent_id LowCardinality(String) CODEC(ZSTD),
    agent_name LowCardinality(String) CODEC(ZSTD),
    agent_version LowCardinality(String) CODEC(ZSTD),
    session_id String CODEC(ZSTD),
    participant_name String CODEC(ZSTD),
    anonymous Bool CODEC(ZSTD),
    room String CODEC(ZSTD),
    charged_principal String CODEC(ZSTD),
    service_account LowCardinality(String) CODEC(ZSTD),
    annotations Map(LowCardinality(String), String) CODEC(ZSTD),
    provider LowCardinality(String) CODEC(ZSTD),
    model LowCardinality(String) CODEC(ZSTD),
    service_tier LowCardinality(String) CODEC(ZSTD),
    inference_geo LowCardinality(String) CODEC(ZSTD),
    api LowCardinality(String) CODEC(ZSTD),
    source LowCardinality(String) DEFAULT 'exporter' CODEC(ZSTD),
    response_id String CODEC(ZSTD),
    usage Map(LowCardinality(String), Decimal(18, 6)) CODEC(ZSTD),
    rate_card UInt64 CODEC(ZSTD),
    -- By line. A usage type that is missing here has no price.
    costs Map(LowCardinality(String), Int128) CODEC(ZSTD),
    -- Only for lines whose list price differs from what was charged.
    list_costs Map(LowCardinality(String), Int128) CODEC(ZSTD),
    total_cost Int128 MATERIALIZED arraySum(mapValues(costs)) CODEC(GCD, ZSTD),
    total_below_list Int128 MATERIALIZED arraySum(
        (line, listed) -> listed - costs[line], mapKeys(list_costs), mapValues(list_costs))
        CODEC(ZSTD),
    tokens UInt64 MATERIALIZED toUInt64(arraySum(
        (type, quantity) -> toInt64(quantity) * endsWith(type, '_tokens'),
        mapKeys(usage), mapValues(usage))) CODEC(T64, ZSTD),
    unpriced Bool MATERIALIZED NOT hasAll(mapKeys(costs), mapKeys(usage)) CODEC(ZSTD),
    -- No rollup has sessions or single calls, so these are looked for here.
    INDEX sessions session_id TYPE bloom_filter(0.01),
    INDEX participants participant_name TYPE bloom_filter(0.01),
    -- Written atomically with its part, so any change to a minute's rows changes its stamp.
    PROJECTION stamps
    (
        SELECT project_id, toStartOfMinute(timestamp), count(), min(version), max(version),
            sum(cityHash64(event_id, timestamp, version)),
            countIf(source = 'otlp'),
            sumIf(cityHash64(response_id), source != 'otlp')
        GROUP BY project_id, toStartOfMinute(timestamp)
    )
)
ENGINE = ReplacingMergeTree(version)
PARTITION BY toYYYYMM(timestamp)
ORDER BY (project_id, timestamp, event_id)
SETTINGS index_granularity = 4096, deduplicate_merge_projection_mode = 'rebuild',
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;

-- The rates behind usage_events.rate_card, as JSON. The id is a hash of the content.
CREATE TABLE IF NOT EXISTS rate_cards
(
    id UInt64,
    card String
)
ENGINE = ReplacingMergeTree
ORDER BY id
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;

-- Sums of deduplicated calls. A build is one bucket of time at one level of detail, and is
-- always read whole. Columns that its level leaves out are empty.
CREATE TABLE IF NOT EXISTS usage_rollups
(
    project_id LowCardinality(String),
    build UInt64 CODEC(ZSTD),
    built_at DateTime('UTC') DEFAULT now() CODEC(ZSTD),
    moment DateTime('UTC') CODEC(ZSTD),
    agent_id LowCardinality(String) CODEC(ZSTD),
    provider LowCardinality(String) CODEC(ZSTD),
    model LowCardinality(String) CODEC(ZSTD),
    rate_card UInt64 CODEC(ZSTD),
    annotations Map(LowCardinality(String), String) CODEC(ZSTD),
    participant_name String CODEC(ZSTD),
    anonymous Bool CODEC(ZSTD),
    room String CODEC(ZSTD),
    charged_principal String CODEC(ZSTD),
    service_account LowCardinality(String) CODEC(ZSTD),
    calls UInt64 CODEC(T64, ZSTD),
    unpriced_calls UInt64 CODEC(T64, ZSTD),
    total_tokens UInt128 CODEC(ZSTD),
    cost Int128 CODEC(GCD, LZ4),
    -- List cost less cost, which is zero for most rows and so takes no room.
    below_list Int128 CODEC(ZSTD),
    line_types Array(LowCardinality(String)) CODEC(ZSTD),
    line_calls Array(UInt64) CODEC(T64, ZSTD),
    line_unpriced_calls Array(UInt64) CODEC(ZSTD),
    line_quantities Array(Decimal(38, 6)) CODEC(GCD, LZ4),
    line_costs Array(Int128) CODEC(GCD, ZSTD),
    line_below_list Array(Int128) CODEC(ZSTD)
)
ENGINE = MergeTree
PARTITION BY toYYYYMM(moment)
ORDER BY (project_id, build, agent_id)
SETTINGS index_granularity = 2048,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;
