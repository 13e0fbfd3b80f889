-- The processor's state for each partition of each stage, with the offset it was taken at.
CREATE TABLE checkpoints (
    stage text NOT NULL,
    partition integer NOT NULL,
    -- Rises with every claim. Only the holder of the latest may write.
    epoch bigint NOT NULL DEFAULT 1,
    owner text NOT NULL,
    next_offset bigint NOT NULL DEFAULT 0,
    saved_at timestamptz,
    -- How far its owner has come, saved or not. The other partitions do not run far ahead of this.
    tick bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (stage, partition)
);

-- The state, in pieces: one value holds no more than a gigabyte.
CREATE TABLE checkpoint_pieces (
    stage text NOT NULL,
    partition integer NOT NULL,
    epoch bigint NOT NULL,
    next_offset bigint NOT NULL,
    number integer NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (stage, partition, epoch, next_offset, number)
);
-- They are compressed already.
ALTER TABLE checkpoint_pieces ALTER content SET STORAGE EXTERNAL;
