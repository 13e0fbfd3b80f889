-- The processor's state for each partition of each stage, with the offset it was taken at.
CREATE TABLE checkpoints (
    stage text NOT NULL,
    partition integer NOT NULL,
    -- Rises with every claim. Only the holder of the latest may write.
    epoch bigint NOT NULL DEFAULT 1,
    owner text NOT NULL,
    next_offset bigint NOT NULL DEFAULT 0,
    snapshot bytea,
    saved_at timestamptz,
    PRIMARY KEY (stage, partition)
);
