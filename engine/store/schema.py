"""The tables beside eventsourcing's own."""

FORMAT = 1
"""Goes up when an older relook could no longer read the events."""

VIEWS_VERSION = 3
"""Goes up when the read model changes, which is then rebuilt on first use."""

TABLES = (
    "CREATE TABLE meta (name TEXT PRIMARY KEY, value INTEGER NOT NULL)",
    "CREATE TABLE blobs (hash TEXT PRIMARY KEY, data BLOB NOT NULL)",
)

# The read model. The first column is the aggregate that a row comes from, and a dict is stored as JSON.
VIEWS = {
    "streams": "stream TEXT PRIMARY KEY, position INTEGER, version INTEGER, hash TEXT",
    "runs": "stream TEXT PRIMARY KEY, kind TEXT, project TEXT, branch TEXT, subject TEXT, state TEXT, data TEXT",
    "coverage": "stream TEXT, project TEXT, path TEXT, digest TEXT, type TEXT, verdict TEXT, independent INTEGER,"
    " base TEXT",
    "loops": "stream TEXT PRIMARY KEY, project TEXT, branch TEXT, folder TEXT",
    "issues": "stream TEXT, project TEXT, branch TEXT, type TEXT, home TEXT, prefix TEXT, number INTEGER,"
    " path TEXT, status TEXT, data TEXT",
    "reviewers": "stream TEXT PRIMARY KEY, project TEXT, name TEXT, data TEXT",
    "debts": "stream TEXT PRIMARY KEY, project TEXT, id TEXT, status TEXT, data TEXT",
    "decisions": "stream TEXT, project TEXT, reviewer TEXT, id TEXT, data TEXT",
}

INDEXES = (
    "CREATE INDEX streams_by_position ON streams (position)",
    "CREATE INDEX runs_by_state ON runs (state, project)",
    "CREATE INDEX runs_by_subject ON runs (project, subject)",
    "CREATE INDEX coverage_by_stream ON coverage (stream)",
    "CREATE INDEX coverage_by_content ON coverage (project, path, digest)",
    "CREATE INDEX loops_by_folder ON loops (project, folder)",
    "CREATE INDEX issues_by_stream ON issues (stream)",
    "CREATE INDEX issues_by_number ON issues (project, home, prefix, number)",
    "CREATE INDEX decisions_by_stream ON decisions (stream)",
    "CREATE INDEX decisions_by_id ON decisions (project, id)",
    "CREATE INDEX issues_by_path ON issues (project, path)",
)
