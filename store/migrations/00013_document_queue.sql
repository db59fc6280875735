-- +goose Up
-- Tenants take turns in the queue.
DROP INDEX documents_queued;
CREATE INDEX documents_queued ON documents (tenant, due_at) WHERE status = 'processing';

-- The pages of the live generation that gave no text, as a JSON list.
ALTER TABLE documents ADD COLUMN textless_pages TEXT;
