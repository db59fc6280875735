-- +goose Up
-- The next tasks to start are found without reading the whole queue.
CREATE INDEX open_tasks_by_lane ON tasks (lane, status DESC, created_at, place) WHERE status IN ('queued', 'running');
