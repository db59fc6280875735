-- What the Feishu bot keeps. A body is JSON, as package ledger defines it.

-- +goose Up
-- The one node that reads letters and writes to Feishu.
CREATE TABLE feishu_speaker (
    id         BIGINT PRIMARY KEY, -- always 1
    node       TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- A closed letter stays for a while without its body, so that a repeat is known.
CREATE TABLE feishu_letters (
    id          TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL UNIQUE,
    place       TEXT NOT NULL,
    sent_at     BIGINT NOT NULL, -- by Feishu's clock
    postponed   BIGINT NOT NULL,
    due_at      BIGINT NOT NULL,
    closed_at   BIGINT,
    body        TEXT NOT NULL
);
CREATE INDEX feishu_letters_open ON feishu_letters (place, sent_at, id) WHERE closed_at IS NULL;
CREATE INDEX feishu_letters_closed ON feishu_letters (closed_at) WHERE closed_at IS NOT NULL;

CREATE TABLE feishu_seats (
    place          TEXT PRIMARY KEY,
    tenant         TEXT NOT NULL,
    open_id        TEXT NOT NULL,
    direct_chat    TEXT, -- NULL in a group or a thread; empty until the user has written
    mirrored       TEXT NOT NULL,
    mirrored_since BIGINT NOT NULL,
    body           TEXT NOT NULL
);
CREATE INDEX feishu_seats_by_user ON feishu_seats (tenant, open_id);
CREATE INDEX feishu_seats_by_chat ON feishu_seats (direct_chat);
CREATE INDEX feishu_seats_by_mirrored ON feishu_seats (mirrored);

CREATE TABLE feishu_deliveries (
    id         TEXT PRIMARY KEY, -- that of its run, its approval, or the letter that it answers
    message_id TEXT,
    created_at BIGINT NOT NULL,
    closed_at  BIGINT,
    body       TEXT NOT NULL
);
CREATE INDEX feishu_deliveries_open ON feishu_deliveries (created_at) WHERE closed_at IS NULL;
CREATE INDEX feishu_deliveries_closed ON feishu_deliveries (closed_at) WHERE closed_at IS NOT NULL;
CREATE INDEX feishu_deliveries_by_message ON feishu_deliveries (message_id);
