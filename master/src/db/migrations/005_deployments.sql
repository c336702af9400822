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
