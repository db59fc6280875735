-- Times are microseconds since 1970 by the database's clock. Prompts, answers and
-- events are JSON, in which NUL is an escape that both databases accept.

-- +goose Up
CREATE TABLE conversations (
    id              TEXT PRIMARY KEY,
    tenant          TEXT NOT NULL,
    open_id         TEXT NOT NULL,
    title           TEXT NOT NULL,
    turns           BIGINT NOT NULL,
    idempotency_key TEXT,
    created_at      BIGINT NOT NULL,
    updated_at      BIGINT NOT NULL
);
CREATE INDEX conversations_by_user ON conversations (tenant, open_id, updated_at, id);
CREATE UNIQUE INDEX conversations_by_key ON conversations (tenant, open_id, idempotency_key) WHERE idempotency_key IS NOT NULL;

CREATE TABLE runs (
    id              TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    turn            BIGINT NOT NULL,
    tenant          TEXT NOT NULL,
    open_id         TEXT NOT NULL,
    status          TEXT NOT NULL,
    seq             BIGINT NOT NULL,
    idempotency_key TEXT,
    created_at      BIGINT NOT NULL,
    started_at      BIGINT,
    changed_at      BIGINT NOT NULL, -- when status was last set
    prompt          TEXT NOT NULL,
    answer          TEXT NOT NULL    -- of a running run, without what its checkpoints hold
);
CREATE UNIQUE INDEX runs_by_turn ON runs (conversation_id, turn);
CREATE UNIQUE INDEX runs_by_key ON runs (tenant, open_id, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX runs_by_conversation ON runs (conversation_id, changed_at);
CREATE INDEX runs_by_user ON runs (tenant, open_id, changed_at);
CREATE INDEX runs_by_change ON runs (changed_at);

-- The runs that have not ended. All scheduling reads this table, which stays
-- small however long the history grows.
CREATE TABLE open_runs (
    run_id          TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    turn            BIGINT NOT NULL,
    tenant          TEXT NOT NULL,
    open_id         TEXT NOT NULL,
    owner           TEXT,             -- the node that runs it; NULL while it is queued
    cancelled       BIGINT NOT NULL,
    since           BIGINT NOT NULL   -- when it was queued, or started
);
CREATE INDEX open_runs_by_turn ON open_runs (conversation_id, turn);
CREATE INDEX open_runs_by_user ON open_runs (tenant, open_id);
CREATE INDEX open_runs_by_owner ON open_runs (owner);

-- Each row adds to its run, so a long answer is written once and not once a second.
CREATE TABLE checkpoints (
    run_id    TEXT NOT NULL REFERENCES open_runs ON DELETE CASCADE,
    first_seq BIGINT NOT NULL,
    events    TEXT NOT NULL,
    PRIMARY KEY (run_id, first_seq)
);

-- Which run a cancel with this key was for, so that repeating it spares later ones.
CREATE TABLE cancellations (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    idempotency_key TEXT NOT NULL,
    run_id          TEXT NOT NULL, -- empty if there was none
    PRIMARY KEY (conversation_id, idempotency_key)
);

-- Tells each node which working directories and processes to remove.
CREATE TABLE deletions (
    conversation_id TEXT PRIMARY KEY,
    deleted_at      BIGINT NOT NULL
);
CREATE INDEX deletions_by_time ON deletions (deleted_at);

-- What was asked is in the run's answer. This row only settles who answered first.
CREATE TABLE approvals (
    id       TEXT PRIMARY KEY,
    run_id   TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    decision TEXT
);
CREATE INDEX approvals_by_run ON approvals (run_id);

-- A blob is the pieces that have its name, so adding to one does not rewrite it.
CREATE TABLE blobs (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    name            TEXT NOT NULL,
    start           BIGINT NOT NULL,
    size            BIGINT NOT NULL,
    data            BYTEA NOT NULL,
    PRIMARY KEY (conversation_id, name, start)
);

CREATE TABLE leases (
    node       TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);

-- The nodes that use this database, and what they must have in common.
CREATE TABLE members (
    node       TEXT PRIMARY KEY,
    terms      TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE sign_in_codes (
    hash       TEXT PRIMARY KEY,
    identity   TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE revocations (
    tenant     TEXT NOT NULL,
    open_id    TEXT NOT NULL,
    through    BIGINT NOT NULL, -- tokens issued up to then are void; by a node's clock, as theirs is
    changed_at BIGINT NOT NULL,
    PRIMARY KEY (tenant, open_id)
);
CREATE INDEX revocations_by_change ON revocations (changed_at);
