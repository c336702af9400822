-- The master that took each document, and the run that asked for the catalog.
ALTER TABLE nodes ADD COLUMN facts_producer TEXT;
ALTER TABLE nodes ADD COLUMN catalog_producer TEXT;
ALTER TABLE nodes ADD COLUMN catalog_transaction TEXT;
ALTER TABLE reports ADD COLUMN producer TEXT;

-- Of the catalog's resources and edges. It tells whether the index must change.
ALTER TABLE catalogs RENAME COLUMN outline TO digest;

-- The index for queries, down to `unindexed`. It is made from the documents, so a backup leaves it out. Its times are
-- milliseconds since 1970.

-- Each fact as JSON, and each entry of a hash that is too long for one row.
CREATE TABLE indexed_facts (
    depth BIGINT NOT NULL,
    path TEXT NOT NULL,
    node TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (depth, path, node)
) WITHOUT ROWID;

-- Each resource once, however many nodes have it. Its id is a digest of its JSON.
CREATE TABLE indexed_resources (
    id INTEGER PRIMARY KEY,
    has_secrets BIGINT NOT NULL,
    type TEXT NOT NULL,
    title TEXT NOT NULL,
    exported BIGINT NOT NULL,
    file TEXT,
    line BIGINT,
    hash TEXT NOT NULL,
    tags TEXT NOT NULL,
    parameters TEXT NOT NULL
);
CREATE INDEX indexed_resources_by_name ON indexed_resources (type, substr(title, 1, 200));

-- A resource with a secret is here twice: for code (audience 1), and without the secret for people (2). Others have 0.
CREATE TABLE node_resources (
    node TEXT NOT NULL,
    resource BIGINT NOT NULL,
    audience BIGINT NOT NULL,
    -- The id of the resource as code gets it.
    source BIGINT NOT NULL,
    PRIMARY KEY (node, resource, audience)
) WITHOUT ROWID;
CREATE INDEX node_resources_by_resource ON node_resources (resource);

CREATE TABLE indexed_catalogs (
    node TEXT PRIMARY KEY,
    resources BIGINT NOT NULL,
    -- What must be hidden in the node's resources and reports, as JSON.
    secrets TEXT NOT NULL
);

-- One row, which whoever works off `unindexed` locks first.
CREATE TABLE index_lock (
    turns BIGINT NOT NULL
);
INSERT INTO index_lock VALUES (0);

CREATE TABLE indexed_reports (
    id TEXT PRIMARY KEY,
    node TEXT NOT NULL,
    received BIGINT NOT NULL,
    start_time BIGINT NOT NULL,
    end_time BIGINT NOT NULL,
    environment TEXT NOT NULL,
    status TEXT NOT NULL,
    noop BIGINT NOT NULL,
    noop_pending BIGINT NOT NULL,
    puppet_version TEXT NOT NULL,
    report_format BIGINT NOT NULL,
    configuration_version TEXT NOT NULL,
    transaction_uuid TEXT,
    catalog_uuid TEXT,
    code_id TEXT,
    job_id TEXT,
    cached_catalog_status TEXT,
    producer TEXT,
    events BIGINT NOT NULL,
    -- The log without its secrets, as JSON, if it has any.
    redacted_logs TEXT
);
CREATE INDEX indexed_reports_by_node ON indexed_reports (node, end_time);
CREATE INDEX indexed_reports_by_end ON indexed_reports (end_time, environment, status, noop, noop_pending);
CREATE INDEX indexed_reports_by_age ON indexed_reports (received, environment, status);

CREATE TABLE latest_reports (
    node TEXT PRIMARY KEY,
    id TEXT NOT NULL,
    end_time BIGINT NOT NULL,
    environment TEXT NOT NULL,
    status TEXT NOT NULL,
    noop BIGINT NOT NULL,
    noop_pending BIGINT NOT NULL,
    corrective_change BIGINT NOT NULL,
    job_id TEXT,
    cached_catalog_status TEXT,
    events BIGINT NOT NULL
) WITHOUT ROWID;

CREATE TABLE report_environments (
    name TEXT PRIMARY KEY
);

-- Without their secrets.
CREATE TABLE events (
    report TEXT NOT NULL,
    position BIGINT NOT NULL,
    time BIGINT NOT NULL,
    status TEXT NOT NULL,
    resource_type TEXT NOT NULL,
    resource_title TEXT NOT NULL,
    property TEXT,
    name TEXT,
    file TEXT,
    line BIGINT,
    containing_class TEXT,
    containment_path TEXT NOT NULL,
    old_value TEXT,
    new_value TEXT,
    message TEXT
);
CREATE INDEX events_by_report ON events (report);
CREATE INDEX events_by_time ON events (time);

-- The documents that the index lacks: facts and catalogs by node, and reports by id.
CREATE TABLE unindexed (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (kind, name)
) WITHOUT ROWID;
INSERT INTO unindexed SELECT 'everything', '' FROM nodes UNION SELECT 'everything', '' FROM reports;

-- Compiles that failed, in the shape of `reports`. The report of the same run, if one comes, takes a row's place.
CREATE TABLE failed_compiles (
    id TEXT PRIMARY KEY,
    node TEXT NOT NULL,
    received BIGINT NOT NULL,
    summary TEXT NOT NULL,
    report BYTEA NOT NULL
);
CREATE INDEX failed_compiles_by_node ON failed_compiles (node, received);
CREATE INDEX failed_compiles_by_age ON failed_compiles (received);

CREATE TABLE disabled_agents (
    node TEXT PRIMARY KEY,
    since BIGINT NOT NULL,
    reason TEXT NOT NULL
);

-- The facts and the catalog of each node's last run that went well.
CREATE TABLE good_runs (
    node TEXT PRIMARY KEY,
    report TEXT NOT NULL,
    received BIGINT NOT NULL,
    facts BYTEA NOT NULL,
    catalog BYTEA NOT NULL
);

-- Who is signed in to the dashboard: a keyed digest of each cookie, and its end in seconds since 1970.
CREATE TABLE sessions (
    digest TEXT PRIMARY KEY,
    expires BIGINT NOT NULL
);
