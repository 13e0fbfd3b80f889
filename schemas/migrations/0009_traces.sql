-- The trace in which each incident and change began, so that later steps can join it.
CREATE TABLE traces (
    subject text PRIMARY KEY,
    traceparent text NOT NULL,
    begun_at timestamptz NOT NULL DEFAULT now()
);
