-- The actuator's record of each change: the device's old values, stored before the write, and how it ended.
CREATE TABLE push_journal (
    change_id text PRIMARY KEY,
    device text NOT NULL,
    outcome text NOT NULL,
    entry json NOT NULL
);
CREATE INDEX push_journal_unsettled ON push_journal (device) WHERE outcome = 'pending';
