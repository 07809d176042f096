-- When each name of each agent was last seen, which also lists the projects. It keeps only
-- maxima, so a redelivery changes nothing. The version breaks ties in favour of the first copy.
CREATE TABLE IF NOT EXISTS sightings
(
    project_id LowCardinality(String),
    kind LowCardinality(String),
    agent_id String,
    agent_name String,
    latest SimpleAggregateFunction(max, Tuple(DateTime64(3, 'UTC'), UInt64))
)
ENGINE = AggregatingMergeTree
ORDER BY (project_id, kind, agent_id, agent_name)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 5, max_cleanup_delay_period = 5;

CREATE MATERIALIZED VIEW IF NOT EXISTS usage_sightings TO sightings AS
SELECT project_id, 'usage' AS kind, agent_id, agent_name, max((timestamp, version)) AS latest
FROM usage_events
GROUP BY project_id, agent_id, agent_name;

CREATE MATERIALIZED VIEW IF NOT EXISTS activity_sightings TO sightings AS
SELECT project_id, 'activity' AS kind, agent_id, agent_name, max((timestamp, version)) AS latest
FROM activity_events
GROUP BY project_id, agent_id, agent_name;

CREATE MATERIALIZED VIEW IF NOT EXISTS failure_sightings TO sightings AS
SELECT project_id, 'failure' AS kind, agent_id, agent_name, max((timestamp, version)) AS latest
FROM managed_agent_failures
GROUP BY project_id, agent_id, agent_name;
