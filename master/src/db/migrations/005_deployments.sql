-- A run that is asked of a node. `expires` is in milliseconds, and `ending` is JSON.
CREATE TABLE run_requests (
    job TEXT NOT NULL,
    node TEXT NOT NULL,
    kind TEXT NOT NULL,
    asked_by TEXT NOT NULL,
    taken BIGINT NOT NULL,
    expires BIGINT NOT NULL,
    ending TEXT,
    PRIMARY KEY (job, node)
);
CREATE INDEX run_requests_by_expiry ON run_requests (taken, expires);

-- Deployed code, by SHA-256. Trees share the pieces of their files. Each BYTEA is an LZ4 block after its length.
CREATE TABLE code_pieces (
    digest TEXT PRIMARY KEY,
    bytes BYTEA NOT NULL
);

CREATE TABLE code_trees (
    digest TEXT PRIMARY KEY,
    -- In seconds since 1970, as are the times below.
    offered BIGINT NOT NULL,
    listing BYTEA NOT NULL
);

-- One row, which whoever changes a deployment or a tree locks first.
CREATE TABLE deployment_lock (
    turns BIGINT NOT NULL
);
INSERT INTO deployment_lock VALUES (0);

-- Number 0 stands for an environment's files in place, and has no `code`. `record` is all of it as JSON; the other
-- columns repeat what each request needs.
CREATE TABLE deployments (
    environment TEXT NOT NULL,
    number BIGINT NOT NULL,
    state TEXT NOT NULL,
    ended BIGINT,
    code TEXT,
    record TEXT NOT NULL,
    PRIMARY KEY (environment, number)
);
CREATE INDEX deployments_by_state ON deployments (state);

-- The masters that are unpacking the code of an environment's new deployment, or have done so.
CREATE TABLE preparations (
    environment TEXT NOT NULL,
    master TEXT NOT NULL,
    is_done BIGINT NOT NULL,
    error TEXT,
    PRIMARY KEY (environment, master)
);

-- Numbers of deployments: the last that a node was a canary of, that of its last catalog, and that of the plugins of
-- a run which has no catalog yet.
CREATE TABLE node_code (
    environment TEXT NOT NULL,
    node TEXT NOT NULL,
    canary BIGINT,
    catalog BIGINT,
    plugins BIGINT,
    plugins_time BIGINT,
    PRIMARY KEY (environment, node)
);

-- Reports with no producer were stored with their secrets. They are indexed again, with more hidden.
DELETE FROM events WHERE report IN (SELECT id FROM reports WHERE producer IS NULL);
DELETE FROM indexed_reports WHERE id IN (SELECT id FROM reports WHERE producer IS NULL);
INSERT INTO unindexed SELECT CASE WHEN received = report_time THEN 'latest reports' ELSE 'reports' END, id
    FROM reports LEFT JOIN nodes ON name = node WHERE producer IS NULL ON CONFLICT DO NOTHING;
