-- A release runs on this schema only if it has this migration. One that removes something raises it.
CREATE TABLE schema_floor (
    single boolean PRIMARY KEY DEFAULT true CHECK (single),
    version integer NOT NULL
);
INSERT INTO schema_floor (version) VALUES (1);

-- What retention goes by.
ALTER TABLE seen_incidents ADD COLUMN seen_at timestamptz NOT NULL DEFAULT now();
-- Null while the incident is live, or the change open or standing.
ALTER TABLE chat_subjects ADD COLUMN over_at timestamptz;
