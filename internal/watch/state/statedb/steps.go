package statedb

import (
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch/state"
)

func (t tx) AddUnread(key state.Key, r state.Record) (bool, error) {
	added, err := t.exec("INSERT INTO files ("+columns+`, version, live)
		VALUES (?,?,?,?,?,?,'',0,'','', '',?,?,?,?,?,0,0,0, ?,?,'',0,?,0, ?,1)
		ON CONFLICT DO UPDATE SET at_literal = excluded.at_literal, at_changed = excluded.at_changed, at_inode = excluded.at_inode,
			state = excluded.state, reason = excluded.reason, error = '', started = excluded.started
		WHERE hash = '' AND state = '`+string(ledger.Waiting)+`' AND host = excluded.host AND at_path = '' AND missing = 0`,
		key.Source, key.Path, r.Host, r.At.Modified, r.Size, r.Revision,
		r.At.Literal, r.Size, r.At.Modified, r.At.Changed, int64(r.At.Inode), string(r.State), string(r.Reason), nanos(r.Started), key.Version)
	return added > 0, err
}

func (t tx) SetHash(key state.Key, r state.Record) (bool, error) {
	set, err := t.exec(`UPDATE files SET hash = ?, reason = '', error = ''`+byKey+`
		AND state = '`+string(ledger.Waiting)+`' AND missing = 0 AND at_changed = ? AND NOT EXISTS (SELECT 1 FROM files INDEXED BY strays
			WHERE missing > 0 AND NOT removed AND source = ? AND at_modified / 1000000000 = ?)`,
		r.Hash, key.Source, key.Path, key.Version, r.At.Changed, key.Source, r.At.Modified/1e9)
	return set > 0, err
}

func (t tx) End(key state.Key, r state.Record) error {
	_, err := t.exec(`UPDATE files SET state = ?, clean = ?, finished = ?, hash = ?, reason = '', error = ''`+byKey,
		string(r.State), r.Clean, nanos(r.Finished), r.Hash, key.Source, key.Path, key.Version)
	return err
}

func (t tx) EndSkipped(key state.Key) error {
	_, err := t.exec("UPDATE files SET state = ?"+byKey+" AND state = ?", string(state.Ended), key.Source, key.Path, key.Version, string(ledger.Skipped))
	return err
}
