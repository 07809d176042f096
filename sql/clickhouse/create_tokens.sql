-- Bearer tokens, by their SHA-256, which is how a request looks one up. Revoking writes the row again.
CREATE TABLE IF NOT EXISTS tokens
(
    hash String,
    id String,
    project_id String,
    name String,
    scopes Array(String),
    created_at DateTime64(3, 'UTC'),
    expires_at Nullable(DateTime64(3, 'UTC')),
    revoked UInt8
)
ENGINE = ReplacingMergeTree(revoked)
ORDER BY hash
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 10;
