-- The latest revision of each change.
CREATE TABLE changes (
    id text PRIMARY KEY,
    position bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    state text NOT NULL,
    incident_id text,
    -- Null while the change is open.
    ended_at timestamptz,
    -- It keeps something out of service, or the breaker open.
    standing boolean NOT NULL,
    -- It bears on other changes for a day after its end.
    counts boolean NOT NULL,
    -- As on the changes topic: Avro, with its schema id.
    record bytea NOT NULL
);
CREATE INDEX changes_by_end ON changes (ended_at);
CREATE INDEX standing_changes ON changes (position) WHERE standing;
CREATE INDEX changes_by_incident ON changes (incident_id);

-- The latest revision that remediation has acted on, so that an older one delivered again revives nothing.
CREATE TABLE seen_incidents (
    id text PRIMARY KEY,
    revision integer NOT NULL
);

CREATE TABLE audit (
    sequence bigint PRIMARY KEY,
    time timestamptz NOT NULL,
    change_id text NOT NULL REFERENCES changes,
    actor text NOT NULL,
    event text NOT NULL,
    detail text NOT NULL,
    plan_hash text NOT NULL,
    previous_hash text NOT NULL UNIQUE,
    hash text NOT NULL
);
CREATE INDEX audit_by_change ON audit (change_id, sequence);

CREATE FUNCTION refuse_audit_edit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the audit trail is append-only';
END
$$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_audit_edit();
