-- Times are seconds since 1970. Serials are upper-case hexadecimal with no leading zeros.

-- One row. Every change to the CA locks it first.
CREATE TABLE authority (
    id BIGINT PRIMARY KEY CHECK (id = 1),
    bundle TEXT NOT NULL,
    private_key TEXT NOT NULL,
    next_serial BIGINT NOT NULL,
    crl TEXT NOT NULL,
    crl_number BIGINT NOT NULL,
    crl_updated BIGINT NOT NULL,
    -- The CRLs of the authorities above an intermediate CA.
    parent_crls TEXT NOT NULL,
    -- A digest of the cadir as it was last read or written.
    cadir_digest TEXT NOT NULL
);

-- Every certificate ever issued. Of those that only Puppet's inventory remembers, the text is unknown.
CREATE TABLE certificates (
    serial TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    not_before BIGINT NOT NULL,
    not_after BIGINT NOT NULL,
    pem TEXT
);
CREATE INDEX certificates_by_name ON certificates (name);

-- The certificate that holds each name now, and the named configurations (a JSON array) that it may pull.
CREATE TABLE holders (
    name TEXT PRIMARY KEY,
    serial TEXT NOT NULL REFERENCES certificates (serial),
    configurations TEXT NOT NULL
);

CREATE TABLE revocations (
    serial TEXT PRIMARY KEY,
    revoked BIGINT NOT NULL
);

CREATE TABLE certificate_requests (
    name TEXT PRIMARY KEY,
    pem TEXT NOT NULL,
    received BIGINT NOT NULL
);

CREATE TABLE registration_keys (
    hash TEXT PRIMARY KEY,
    pattern TEXT NOT NULL,
    expires BIGINT NOT NULL,
    uses_left BIGINT NOT NULL,
    configurations TEXT NOT NULL
);
