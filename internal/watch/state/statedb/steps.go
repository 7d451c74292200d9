package statedb

import (
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch/state"
)

func (t tx) AddUnread(key state.Key, r state.Record) (bool, error) {
	added, err := t.exec("INSERT INTO files ("+columns+`, version, live)
		VALUES (?1,?2,?4,?5,?6,?7,'',0,'','', '',?8,?6,?5,?9,?10,0,0,0, ?11,?12,'',0,?13,0, ?3,1)
		ON CONFLICT DO UPDATE SET at_literal = ?8, at_changed = ?9, at_inode = ?10, state = ?11, reason = ?12, error = '', started = ?13
		WHERE hash = '' AND state = '`+string(ledger.Waiting)+`' AND host = ?4 AND at_path = '' AND missing = 0`,
		key.Source, key.Path, key.Version, r.Host, r.At.Modified, r.Size, r.Revision,
		r.At.Literal, r.At.Changed, int64(r.At.Inode), string(r.State), string(r.Reason), nanos(r.Started))
	return added > 0, err
}

func (t tx) SetHash(key state.Key, r state.Record) (bool, error) {
	set, err := t.exec(`UPDATE files SET hash = ?4, reason = '', error = '' WHERE source = ?1 AND path = ?2 AND version = ?3
		AND state = '`+string(ledger.Waiting)+`' AND missing = 0 AND at_changed = ?5 AND NOT EXISTS (SELECT 1 FROM files INDEXED BY strays
			WHERE missing > 0 AND NOT removed AND source = ?1 AND at_modified / 1000000000 = ?6)`,
		key.Source, key.Path, key.Version, r.Hash, r.At.Changed, r.At.Modified/1e9)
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
