package state

// Steps are the three writes that nearly every snapshot needs. Each does what Get and Put
// could, in one short statement: with small files, the state is most of the work.
type Steps interface {
	// AddUnread saves the record of a file that has not been read, unless its key has one.
	AddUnread(Key, Record) (added bool, err error)
	// SetHash gives such a record the hash of its file, unless that may be a Stray.
	SetHash(key Key, r Record) (set bool, err error)
	// End saves what the end of a hand-over changes in a record.
	End(Key, Record) error
}
