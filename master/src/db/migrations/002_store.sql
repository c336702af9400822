-- Times are microseconds since 1970. A BYTEA is JSON in an LZ4 block after its length, unless it says otherwise.

-- Small rows, because queries and the dashboard read them all. A retired node's row stays for a while, so that
-- a write which was already on its way cannot bring the node back.
CREATE TABLE nodes (
    name TEXT PRIMARY KEY,
    last_heard BIGINT NOT NULL,
    retired BIGINT NOT NULL DEFAULT 0,
    facts_time BIGINT,
    facts_environment TEXT,
    catalog_time BIGINT,
    catalog_environment TEXT,
    report_time BIGINT,
    -- The summary of the latest report, as JSON.
    report TEXT,
    exports_digest TEXT
);

CREATE TABLE facts (
    node TEXT PRIMARY KEY REFERENCES nodes (name) ON DELETE CASCADE,
    -- $trusted, as JSON.
    trusted TEXT NOT NULL,
    facts BYTEA NOT NULL
);

CREATE TABLE catalogs (
    node TEXT PRIMARY KEY REFERENCES nodes (name) ON DELETE CASCADE,
    -- The CRC-32 of each type and of each type with its title, four bytes apiece, little-endian.
    outline BYTEA NOT NULL,
    catalog BYTEA NOT NULL
);

-- All that one node exports of one type.
CREATE TABLE exports (
    node TEXT NOT NULL REFERENCES nodes (name),
    type TEXT NOT NULL,
    resources BYTEA NOT NULL,
    PRIMARY KEY (node, type)
);
CREATE INDEX exports_by_type ON exports (type);

-- A revision grows with each change to the exports of its type, which tells every master to read them again.
CREATE TABLE export_revisions (
    type TEXT PRIMARY KEY,
    revision BIGINT NOT NULL
);

CREATE TABLE reports (
    id TEXT PRIMARY KEY,
    node TEXT NOT NULL,
    received BIGINT NOT NULL,
    summary TEXT NOT NULL,
    report BYTEA NOT NULL
);
CREATE INDEX reports_by_node ON reports (node, received);
CREATE INDEX reports_by_age ON reports (received);

-- How many runs ended in each way, by hours since 1970.
CREATE TABLE run_counts (
    hour BIGINT NOT NULL,
    outcome TEXT NOT NULL,
    runs BIGINT NOT NULL,
    PRIMARY KEY (hour, outcome)
);
