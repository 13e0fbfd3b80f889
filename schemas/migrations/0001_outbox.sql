-- Messages that are committed but not yet on Kafka. A row is deleted once the brokers have it.
CREATE TABLE outbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    service text NOT NULL,
    topic text NOT NULL,
    key text,
    partition integer,
    value bytea NOT NULL,
    headers jsonb NOT NULL
);
CREATE INDEX outbox_by_service ON outbox (service, id);
