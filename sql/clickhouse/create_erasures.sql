-- A tombstone for each erased name. It holds only hashes: ingest removes the name from events
-- up to `until`, so that a redelivery does not bring it back. Ingest reads a project's at once.
CREATE TABLE IF NOT EXISTS erasures
(
    project_id String,
    -- SHA-256 of the project's id and the name, in hex.
    digest String,
    -- CRC-32 of the name, which rules out nearly every other value at a fraction of the cost.
    checksum UInt32,
    -- Milliseconds since 1970.
    until SimpleAggregateFunction(max, Int64),
    erased_at SimpleAggregateFunction(max, Int64),
    swept_at SimpleAggregateFunction(max, Int64)
)
ENGINE = AggregatingMergeTree
ORDER BY (project_id, digest, checksum)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;
