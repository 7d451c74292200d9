package sqlite

import (
	"context"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/localdb"
)

// Rename moves the items of a source and host, with their checkpoints and rejects, to new
// names. Objects, which have no host, move with the source. An item that exists under the
// new names already is kept. No worker may hold any of the items, and the call may be repeated.
func (s *Store) Rename(ctx context.Context, fromSource, fromHost, toSource, toHost string) error {
	const (
		newHost = `iif(host = '', '', ?4)`
		moves   = `source = ?1 AND host IN (?2, '') AND NOT EXISTS (SELECT 1 FROM items AS taken WHERE
			(taken.path, taken.source, taken.host, taken.version) = (items.path, ?3, iif(items.host = '', '', ?4), items.version))`
	)
	names := []any{fromSource, fromHost, toSource, toHost}
	return s.db.Write(ctx, func(tx *localdb.Tx) error {
		digests := map[string]string{}
		for row, err := range tx.Rows(`SELECT path, version, host, `+newHost+` FROM items WHERE `+troubled+` AND `+moves, names...) {
			from, to := drop.ID{Source: fromSource}, drop.ID{Source: toSource}
			if err == nil {
				err = row.Scan(&from.PathHash, &from.Version, &from.Host, &to.Host)
			}
			if err != nil {
				return err
			}
			to.PathHash, to.Version = from.PathHash, from.Version
			digests[from.Digest()] = to.Digest()
		}
		for from, to := range digests {
			if _, err := tx.Exec(`UPDATE OR REPLACE rejects SET item = ? WHERE item = ?`, to, from); err != nil {
				return err
			}
		}
		_, err := tx.Exec(`UPDATE items SET source = ?3, host = `+newHost+`,
			item = json_replace(item, '$.file.source', ?3, '$.file.host', ?4) WHERE `+moves, names...)
		return err
	})
}
