-- The latest revision of each incident and change. It is what keeps a repeat from paging again.
CREATE TABLE chat_subjects (
    id text PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('incident', 'change')),
    revision bigint NOT NULL,
    snapshot bytea NOT NULL,
    escalate_at timestamptz
);
CREATE INDEX chat_subjects_unanswered ON chat_subjects (escalate_at) WHERE escalate_at IS NOT NULL;

-- What a receiver has been told of a subject, and its own name for it: a message, a ticket, an alert.
CREATE TABLE chat_threads (
    subject text NOT NULL,
    receiver text NOT NULL,
    told bytea NOT NULL,
    in_digest boolean NOT NULL,
    handle bytea,
    PRIMARY KEY (subject, receiver)
);
CREATE INDEX chat_threads_in_digest ON chat_threads (receiver) WHERE in_digest;

-- One row, written at the first start. Until it is sent, incidents are held.
CREATE TABLE digest (
    single boolean PRIMARY KEY DEFAULT true CHECK (single),
    due_at timestamptz NOT NULL,
    sent boolean NOT NULL
);

-- No replica calls a receiver before `busy_until`: another is doing so, or the receiver has asked for a pause.
CREATE TABLE receivers (
    name text PRIMARY KEY,
    holder uuid,
    busy_until timestamptz NOT NULL DEFAULT '-infinity'
);

-- One row for each notice and receiver.
CREATE TABLE deliveries (
    position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    receiver text NOT NULL,
    subject text NOT NULL,
    type text NOT NULL,
    notice bytea NOT NULL,
    wakes boolean NOT NULL,
    -- A later notice about the subject takes its place.
    replaceable boolean NOT NULL,
    -- It was delivered, and stays pending to be sent again.
    repeats boolean NOT NULL DEFAULT false,
    status text NOT NULL DEFAULT 'pending' CHECK (status IN ('pending', 'delivered', 'superseded', 'abandoned')),
    attempts integer NOT NULL DEFAULT 0,
    last_result text,
    created_at timestamptz NOT NULL,
    delivered_at timestamptz,
    next_attempt_at timestamptz NOT NULL
);
CREATE INDEX deliveries_pending ON deliveries (receiver, subject, position) WHERE status = 'pending';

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
