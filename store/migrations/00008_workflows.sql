-- +goose Up
-- Published versions that a later one has replaced. The newest is in the workflow's own row.
CREATE TABLE workflow_versions (
    workflow_id TEXT NOT NULL REFERENCES resources ON DELETE CASCADE,
    version     BIGINT NOT NULL,
    content     TEXT NOT NULL,
    PRIMARY KEY (workflow_id, version)
);

-- The runs that execute a workflow. Everything else about one is in its run.
CREATE TABLE executions (
    run_id      TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    workflow_id TEXT NOT NULL REFERENCES resources,
    version     BIGINT NOT NULL,
    lapses      BIGINT NOT NULL, -- how many nodes have died with it
    since       BIGINT NOT NULL
);
CREATE INDEX executions_by_workflow ON executions (workflow_id, since);

-- Events that were stored before they were published. They go on top of a run's
-- checkpoints, which may be a second behind.
CREATE TABLE steps (
    run_id TEXT NOT NULL REFERENCES open_runs ON DELETE CASCADE,
    number BIGINT NOT NULL,
    events TEXT NOT NULL,
    PRIMARY KEY (run_id, number)
);
