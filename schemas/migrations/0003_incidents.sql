-- The deduplicator's state: one row, locked by whichever replica is changing it.
CREATE TABLE dedup_state (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    -- Rises with every write, so that a replica can tell when its copy is stale.
    version bigint NOT NULL DEFAULT 0,
    tick bigint NOT NULL DEFAULT 0,
    next_offset bigint NOT NULL DEFAULT 0,
    snapshot bytea
);
-- It is compressed already.
ALTER TABLE dedup_state ALTER snapshot SET STORAGE EXTERNAL;
INSERT INTO dedup_state DEFAULT VALUES;

-- The latest revision of each incident.
CREATE TABLE incidents (
    id text PRIMARY KEY,
    revision integer NOT NULL,
    kind text NOT NULL,
    severity text NOT NULL,
    status text NOT NULL,
    opened_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL,
    -- As on the incidents topic: Avro, with its schema id.
    record bytea NOT NULL
);
CREATE INDEX incidents_by_time ON incidents (opened_at, id);
