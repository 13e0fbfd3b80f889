-- The latest revision of each drain-first maintenance.
CREATE TABLE maintenance (
    id text PRIMARY KEY,
    position bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    device text NOT NULL,
    ended boolean NOT NULL,
    -- False while dedup has yet to be told, which may be so after the end.
    silence_stored boolean NOT NULL,
    -- JSON, as the API gives it. Not jsonb, which cannot hold a NUL.
    record bytea NOT NULL
);
CREATE UNIQUE INDEX one_open_maintenance ON maintenance (device) WHERE NOT ended;
CREATE INDEX maintenance_by_device ON maintenance (device, position);
CREATE INDEX unfinished_maintenance ON maintenance (position) WHERE NOT (ended AND silence_stored);
