-- One row for each notice and endpoint. Rows stay after delivery: they are what keeps a repeat from paging again.
CREATE TABLE deliveries (
    endpoint text NOT NULL,
    notice_id text NOT NULL,
    position bigint GENERATED ALWAYS AS IDENTITY,
    subject text NOT NULL,
    type text NOT NULL,
    body bytea NOT NULL,
    status text NOT NULL DEFAULT 'pending' CHECK (status IN ('pending', 'delivered', 'abandoned')),
    attempts integer NOT NULL DEFAULT 0,
    last_result text,
    created_at timestamptz NOT NULL,
    next_attempt_at timestamptz NOT NULL,
    PRIMARY KEY (endpoint, notice_id)
);
CREATE INDEX deliveries_pending ON deliveries (endpoint, subject, position) WHERE status = 'pending';

-- The answer given to each signed request, which a repeat of that request gets again.
CREATE TABLE webhook_receipts (
    person text NOT NULL,
    message_id text NOT NULL,
    body_hash bytea NOT NULL,
    status integer NOT NULL,
    answer bytea NOT NULL,
    received_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (person, message_id)
);

-- The clicks and commands that were acted on. A signature stays valid for minutes, so a copy would verify.
CREATE TABLE slack_receipts (
    trigger_id text PRIMARY KEY,
    received_at timestamptz NOT NULL DEFAULT now()
);
