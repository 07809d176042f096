-- A row here commits a build. Readers use the build only while `stamp` equals the stamp of the
-- raw rows. The key is one bucket at one level, so a new build replaces the one before.
CREATE TABLE IF NOT EXISTS rollup_builds
(
    project_id LowCardinality(String),
    kind LowCardinality(String),
    -- The bucket's start, in minutes since 1970.
    minute UInt32,
    -- Level, grain and minute, packed: the upper half of the build's id.
    slot UInt32,
    build UInt64,
    stamp UInt64,
    built_at DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = ReplacingMergeTree(built_at)
ORDER BY (project_id, kind, minute, slot)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;
