package localdb

import "context"

// leastShrink is how many bytes must be unused before a file is rewritten.
const leastShrink = 4 << 20

// Shrink rewrites the file if most of it is unused. Writers wait meanwhile.
func (db *DB) Shrink(ctx context.Context) error {
	var wasteful bool
	err := db.Get(ctx, `SELECT 2 * freelist_count > page_count AND freelist_count * page_size > ?
		FROM pragma_freelist_count, pragma_page_count, pragma_page_size`, []any{leastShrink}, &wasteful)
	if err != nil || !wasteful {
		return err
	}
	_, err = db.pool.ExecContext(ctx, "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
	return db.explain(err)
}
