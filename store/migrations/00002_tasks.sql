-- +goose Up
CREATE TABLE schedules (
    id              TEXT PRIMARY KEY,
    tenant          TEXT NOT NULL,
    open_id         TEXT NOT NULL,
    conversation_id TEXT REFERENCES conversations ON DELETE SET NULL,
    plan            TEXT NOT NULL,
    next_at         BIGINT,
    created_at      BIGINT NOT NULL,
    updated_at      BIGINT NOT NULL
);
CREATE INDEX schedules_by_user ON schedules (tenant, open_id);
CREATE INDEX schedules_by_conversation ON schedules (conversation_id);
CREATE INDEX schedules_by_next ON schedules (next_at) WHERE next_at IS NOT NULL;

-- A task outlives its run and its schedule, so it refers to neither by a foreign key.
-- It is its own callback's place in the outbox: one write ends it and makes that due.
CREATE TABLE tasks (
    task_key          TEXT PRIMARY KEY,
    id                TEXT NOT NULL UNIQUE,
    digest            TEXT NOT NULL,
    tenant            TEXT NOT NULL,
    open_id           TEXT NOT NULL,
    conversation_id   TEXT NOT NULL,
    run_id            TEXT NOT NULL DEFAULT '',
    lane              TEXT NOT NULL,
    group_name        TEXT NOT NULL,
    group_limit       BIGINT NOT NULL,
    batch_id          TEXT,
    place             BIGINT NOT NULL, -- in its batch
    schedule_id       TEXT,
    timeout           BIGINT NOT NULL,
    status            TEXT NOT NULL,
    stop              TEXT NOT NULL DEFAULT '',
    error             TEXT,
    callback_url      TEXT NOT NULL,
    callback_status   TEXT NOT NULL,
    callback_attempts BIGINT NOT NULL DEFAULT 0,
    callback_error    TEXT NOT NULL DEFAULT '',
    callback_at       BIGINT,          -- when the next attempt is due
    due_at            BIGINT,
    created_at        BIGINT NOT NULL,
    started_at        BIGINT,
    ended_at          BIGINT,
    result            BYTEA
);
CREATE INDEX tasks_by_status ON tasks (status, schedule_id);
CREATE INDEX tasks_by_batch ON tasks (batch_id, place) WHERE batch_id IS NOT NULL;
CREATE INDEX tasks_by_schedule ON tasks (schedule_id, created_at) WHERE schedule_id IS NOT NULL;
CREATE INDEX tasks_by_callback ON tasks (callback_at) WHERE callback_at IS NOT NULL;
CREATE INDEX tasks_by_end ON tasks (ended_at) WHERE ended_at IS NOT NULL;

-- A task's prompt and files, until its run has them.
CREATE TABLE task_inputs (
    task_key TEXT PRIMARY KEY REFERENCES tasks ON DELETE CASCADE,
    input    TEXT NOT NULL
);
