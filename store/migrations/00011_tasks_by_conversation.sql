-- +goose Up
-- Deleting a conversation also removes the copies of its answers that tasks hold.
CREATE INDEX tasks_by_conversation ON tasks (conversation_id);
