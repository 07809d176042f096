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
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;

-- Dashboard sessions, by the id in a cookie or a sign-in link, which is how a request looks one up.
-- Each stage writes the row again with another secret, so a link that two processes redeem at
-- once still leaves one session.
CREATE TABLE IF NOT EXISTS sign_ins
(
    id String,
    stage Enum8('link' = 1, 'session' = 2, 'ended' = 3),
    stage_number UInt8 MATERIALIZED toUInt8(stage),
    secret_hash String,
    -- Empty for the instance's admin.
    token_hash String,
    expires_at DateTime64(3, 'UTC')
)
ENGINE = ReplacingMergeTree(stage_number)
ORDER BY id
TTL toDateTime(expires_at) + INTERVAL 30 DAY
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;
