-- +goose Up
CREATE TABLE api_keys (
    id         TEXT PRIMARY KEY,
    hash       TEXT NOT NULL,
    hint       TEXT NOT NULL,
    name       TEXT NOT NULL,
    tenant     TEXT NOT NULL,
    open_id    TEXT NOT NULL,
    role       TEXT NOT NULL,
    creator    TEXT NOT NULL, -- an admin's open_id; empty for a holder of the API secret
    status     TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    changed_at BIGINT NOT NULL
);
CREATE INDEX api_keys_by_tenant ON api_keys (tenant, created_at, id);
CREATE INDEX api_keys_by_change ON api_keys (changed_at);

-- How many listed conversations a user has with each agent, so that a page need not count them.
CREATE TABLE conversation_totals (
    tenant   TEXT NOT NULL,
    open_id  TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    total    BIGINT NOT NULL,
    PRIMARY KEY (tenant, open_id, agent_id)
);
INSERT INTO conversation_totals SELECT tenant, open_id, agent_id, COUNT(*) FROM conversations WHERE unlisted = 0 GROUP BY tenant, open_id, agent_id;
CREATE INDEX conversations_by_agent ON conversations (tenant, open_id, unlisted, agent_id, updated_at, id);
CREATE INDEX conversations_by_creation ON conversations (tenant, open_id, unlisted, created_at, id);

-- From the prompt, so that the dashboard need not read that.
ALTER TABLE open_runs ADD COLUMN channel TEXT NOT NULL DEFAULT '';
ALTER TABLE open_runs ADD COLUMN agent_id TEXT NOT NULL DEFAULT '';
ALTER TABLE open_runs ADD COLUMN workflow_id TEXT NOT NULL DEFAULT '';
