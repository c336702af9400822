-- A random token for each start of a master, by which it tells its database from an older copy or another one.
CREATE TABLE starts (
    token TEXT PRIMARY KEY
);

-- A certificate for one of these names that is not on record, having been lost with a restore, is revoked on sight.
CREATE TABLE revoked_names (
    name TEXT PRIMARY KEY
);

-- Each master's cadir as it was last read or written, in place of the one `cadir_digest`.
CREATE TABLE cadirs (
    digest TEXT PRIMARY KEY,
    is_behind BIGINT NOT NULL
);
