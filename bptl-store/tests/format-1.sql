PRAGMA application_id = 1112560716;
PRAGMA user_version = 1;
CREATE TABLE journal (key TEXT PRIMARY KEY, result TEXT, written_at INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE INDEX journal_by_age ON journal (written_at);
CREATE TABLE locks (key TEXT PRIMARY KEY, holder INTEGER NOT NULL, expires_at INTEGER NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO journal VALUES ('a3d2743e2a3ab241ba31ffc7133a43da', '"a-lock-id"', unixepoch() * 1000), ('8e3fa316d2432c99df0753f9a3b25eaa', NULL, unixepoch() * 1000), ('600216153fa9e0ba657fd6bab2390034', '1', 0);
INSERT INTO locks VALUES ('a3d2743e2a3ab241ba31ffc7133a43da', 7, (unixepoch() + 2) * 1000);
