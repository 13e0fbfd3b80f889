-- Every silence, ended ones too. Those that have not ended are also in the deduplicator's state.
CREATE TABLE silences (
    id text PRIMARY KEY,
    -- When it ends, or was ended.
    ends_at timestamptz NOT NULL,
    -- JSON.
    record bytea NOT NULL
);
CREATE INDEX silences_by_end ON silences (ends_at);

-- The parts of a tick's findings, until its last one arrives.
CREATE TABLE finding_parts (
    tick bigint NOT NULL,
    part integer NOT NULL,
    -- As on the findings topic.
    record bytea NOT NULL,
    PRIMARY KEY (tick, part)
);
-- A row lives for moments, and is not worth compressing.
ALTER TABLE finding_parts ALTER record SET STORAGE EXTERNAL;
