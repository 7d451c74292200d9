package drop

// Outcome is where a version stands after one try to ship or deliver it.
type Outcome int

const (
	// Waiting means that something stands in the way, or that another worker has the version.
	Waiting Outcome = iota
	// HandedOff means that time ran out. The next try goes on from the checkpoint.
	HandedOff
	// Refused is Waiting because the sink refuses these records, and has taken no others that would
	// show whose fault that is. A later file or segment that goes ahead can settle it.
	Refused
	// Done means that exactly these bytes were shipped, or delivered with no rejects.
	Done
	// Known means that an earlier try finished the version without rejects, or skipped it.
	// That try may have read other bytes.
	Known
	// Rejected means that every record is accounted for, and some are rejects.
	Rejected
	// Failed means that the file is at fault, or is gone.
	Failed
	// Dismissed means that an operator has given up on the version.
	Dismissed
	// Skipped means that the version was left out, or is of a kind that holds no records. Nothing of it was sent.
	Skipped
)

// Final reports whether only a replay would send anything more.
func (o Outcome) Final() bool { return o >= Done }
