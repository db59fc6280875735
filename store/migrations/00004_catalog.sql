-- +goose Up
-- Agents, models, tools and whatever else admins set up. Beside the JSON are the
-- fields by which lists filter and sort.
CREATE TABLE resources (
    id           TEXT PRIMARY KEY,
    tenant       TEXT NOT NULL,
    kind         TEXT NOT NULL,
    parent_id    TEXT REFERENCES resources ON DELETE CASCADE,
    name         TEXT NOT NULL,
    display_name TEXT NOT NULL,
    type         TEXT NOT NULL,
    status       TEXT NOT NULL,
    revision     BIGINT NOT NULL,
    created_at   BIGINT NOT NULL,
    updated_at   BIGINT NOT NULL,
    spec         TEXT NOT NULL,
    state        TEXT NOT NULL,
    sealed       BYTEA
);
CREATE UNIQUE INDEX resources_by_name ON resources (tenant, kind, name, COALESCE(parent_id, ''));
CREATE INDEX resources_by_creation ON resources (kind, tenant, created_at, id);
CREATE INDEX resources_by_parent ON resources (parent_id);

CREATE TABLE resource_uses (
    user_id TEXT NOT NULL REFERENCES resources ON DELETE CASCADE,
    used_id TEXT NOT NULL REFERENCES resources ON DELETE CASCADE,
    PRIMARY KEY (user_id, used_id)
);
CREATE INDEX resource_uses_by_used ON resource_uses (used_id);

-- The agent that answers a conversation's next prompt; empty for the node's runtime.
ALTER TABLE conversations ADD COLUMN agent_id TEXT NOT NULL DEFAULT '';
-- 1 for a conversation that only carries the hub's own runs.
ALTER TABLE conversations ADD COLUMN unlisted BIGINT NOT NULL DEFAULT 0;
DROP INDEX conversations_by_user;
CREATE INDEX conversations_by_user ON conversations (tenant, open_id, unlisted, updated_at, id);
