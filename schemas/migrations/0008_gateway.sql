-- The gateway's read models. Times are milliseconds since the epoch, and every `record` is JSON.

-- What incidents are filtered by. It is kept narrow, so that a scan is quick.
CREATE TABLE gateway_incidents (
    id text COLLATE "C" PRIMARY KEY,
    started_at bigint NOT NULL,
    opened_at bigint NOT NULL,
    -- 2^62 while it is live.
    over_at bigint NOT NULL,
    merged boolean NOT NULL,
    events bigint NOT NULL,
    gpu_hours_lost double precision,
    detect_seconds double precision,
    know_seconds double precision,
    -- Such as kind=link_down and job=4211.
    labels text[] NOT NULL,
    causes text COLLATE "C" NOT NULL,
    words text COLLATE "C" NOT NULL
);
CREATE INDEX ON gateway_incidents (opened_at, id);
CREATE INDEX ON gateway_incidents (over_at);
CREATE INDEX ON gateway_incidents USING gin (labels);

-- Finds rare text without a scan. pg_trgm would need the right to create extensions, and is shared by all schemas.
-- The cost makes a scan try every other condition first.
CREATE FUNCTION trigrams(text) RETURNS text[] LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE COST 500
    RETURN ARRAY(SELECT substr($1, start, 3) FROM generate_series(1, length($1) - 2) AS start);
CREATE INDEX ON gateway_incidents USING gin (trigrams(causes));
CREATE INDEX ON gateway_incidents USING gin (trigrams(words));

CREATE TABLE gateway_incident_records (
    id text COLLATE "C" PRIMARY KEY,
    summary bytea NOT NULL,
    record bytea NOT NULL
);

CREATE TABLE gateway_changes (
    id text COLLATE "C" PRIMARY KEY,
    created_at bigint NOT NULL,
    state text NOT NULL,
    standing boolean NOT NULL,
    incident_id text,
    device text NOT NULL,
    record bytea NOT NULL
);
CREATE INDEX ON gateway_changes (created_at, id);
CREATE INDEX ON gateway_changes (incident_id);
CREATE INDEX ON gateway_changes (state);

CREATE TABLE gateway_audit (
    sequence bigint PRIMARY KEY,
    change_id text NOT NULL,
    record bytea NOT NULL
);
CREATE INDEX ON gateway_audit (change_id, sequence);

-- The latest update of each incident and change, from which a watch resumes.
CREATE TABLE gateway_updates (
    type text,
    id text,
    position bigserial UNIQUE,
    PRIMARY KEY (type, id)
);

-- Timelines, comments and the history of the fabric.
CREATE TABLE gateway_happenings (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    time bigint NOT NULL,
    incident_id text,
    device text,
    record bytea NOT NULL
);
CREATE INDEX ON gateway_happenings (time, number);
CREATE INDEX ON gateway_happenings (incident_id);
CREATE INDEX ON gateway_happenings (device, time);

CREATE TABLE gateway_devices (
    name text,
    tick bigint,
    record bytea NOT NULL,
    PRIMARY KEY (name, tick)
);

CREATE TABLE gateway_jobs (
    id text COLLATE "C" PRIMARY KEY,
    started_at bigint NOT NULL,
    ended_at bigint,
    words text NOT NULL,
    record bytea NOT NULL
);
CREATE INDEX ON gateway_jobs (started_at, id);

CREATE TABLE gateway_job_samples (
    job text,
    tick bigint,
    record bytea NOT NULL,
    PRIMARY KEY (job, tick)
);
CREATE INDEX ON gateway_job_samples (tick);

-- Access. Of each secret only its SHA-256 is kept.
CREATE TABLE gateway_tokens (
    id text PRIMARY KEY,
    hash bytea NOT NULL UNIQUE,
    name text NOT NULL,
    role text NOT NULL,
    created_by text,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    revoked_at timestamptz
);

CREATE TABLE gateway_sessions (
    hash bytea PRIMARY KEY,
    name text NOT NULL,
    role text NOT NULL,
    -- Of the token in gateway.people that opened it; null after OIDC.
    token_hash bytea,
    expires_at timestamptz NOT NULL
);

CREATE TABLE gateway_used_links (
    hash bytea PRIMARY KEY,
    expires_at timestamptz NOT NULL
);
