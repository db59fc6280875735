-- +goose Up
-- A document without a base is one that is being uploaded or has been deleted. Its
-- pieces and chunks are swept in batches, since one cascade could take seconds.
CREATE TABLE documents (
    id          TEXT PRIMARY KEY,
    base_id     TEXT REFERENCES resources ON DELETE SET NULL,
    tenant      TEXT NOT NULL DEFAULT '',
    open_id     TEXT NOT NULL DEFAULT '',
    filename    TEXT NOT NULL DEFAULT '',
    file_type   TEXT NOT NULL DEFAULT '',
    file_size   BIGINT NOT NULL DEFAULT 0,
    metadata    TEXT NOT NULL DEFAULT '{}',
    created_at  BIGINT NOT NULL DEFAULT 0,
    updated_at  BIGINT NOT NULL DEFAULT 0,

    status      TEXT NOT NULL DEFAULT '',
    stage       TEXT NOT NULL DEFAULT '',
    progress    BIGINT NOT NULL DEFAULT 0,
    failure     TEXT,
    recipe      TEXT NOT NULL DEFAULT '',
    -- When a node may next take it up: it was queued, or its lease or upload runs out.
    due_at      BIGINT NOT NULL,
    attempts    BIGINT NOT NULL DEFAULT 0,
    -- The generation of the latest job, the one that searches see, and the latest that may have left chunks behind.
    generation  BIGINT NOT NULL DEFAULT 0,
    live        BIGINT NOT NULL DEFAULT 0,
    litter      BIGINT NOT NULL DEFAULT 0,

    -- Of the live generation.
    chunk_count BIGINT NOT NULL DEFAULT 0,
    page_count  BIGINT NOT NULL DEFAULT 0,
    model       TEXT NOT NULL DEFAULT '',
    dimensions  BIGINT NOT NULL DEFAULT 0,
    -- How many of its vectors are also in pgvector's table.
    mirrored    BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX documents_by_base ON documents (base_id, created_at, id);
CREATE INDEX documents_by_tenant ON documents (tenant, created_at, id);
CREATE INDEX documents_queued ON documents (due_at) WHERE status = 'processing';
CREATE INDEX documents_littered ON documents (id) WHERE litter > 0;
CREATE INDEX documents_unmirrored ON documents (id) WHERE dimensions > 0 AND mirrored < chunk_count;

CREATE TABLE document_pieces (
    document_id TEXT NOT NULL REFERENCES documents ON DELETE CASCADE,
    start       BIGINT NOT NULL,
    data        BYTEA NOT NULL,
    PRIMARY KEY (document_id, start)
);

CREATE TABLE chunks (
    document_id TEXT NOT NULL REFERENCES documents ON DELETE CASCADE,
    generation  BIGINT NOT NULL,
    ordinal     BIGINT NOT NULL,
    page        BIGINT NOT NULL,
    section     TEXT NOT NULL,
    text        TEXT NOT NULL,
    -- 32-bit floats, little-endian.
    vector      BYTEA,
    PRIMARY KEY (document_id, generation, ordinal)
);

-- It grows whenever a base's live generations change, which tells nodes that their indexes are behind.
CREATE TABLE knowledge_versions (
    base_id TEXT PRIMARY KEY REFERENCES resources ON DELETE CASCADE,
    version BIGINT NOT NULL
);
