-- Times are milliseconds since 1970. A step without a result has only been started.
CREATE TABLE journal (
    key TEXT PRIMARY KEY,
    result TEXT,
    written_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE INDEX journal_by_age ON journal (written_at);

CREATE TABLE locks (
    key TEXT PRIMARY KEY,
    holder INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
