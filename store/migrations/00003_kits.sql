-- +goose Up
CREATE TABLE skills (
    name        TEXT PRIMARY KEY,
    description TEXT NOT NULL,
    version     TEXT NOT NULL,
    updated_at  BIGINT NOT NULL,
    archive     BYTEA NOT NULL -- a zip; last, so that SQLite lists skills without reading it
);

CREATE TABLE user_credentials (
    tenant  TEXT NOT NULL,
    open_id TEXT NOT NULL,
    name    TEXT NOT NULL,
    sealed  BYTEA NOT NULL, -- AES-GCM: nonce, ciphertext and tag
    PRIMARY KEY (tenant, open_id, name)
);
