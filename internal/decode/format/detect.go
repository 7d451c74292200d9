package format

import "bytes"

// A Detector is a Format that can tell its files by their content, for cat --print-config.
type Detector interface {
	// Detect gets the start of a file, which may end anywhere. It may fill in settings.
	Detect(Start) Fit
}

// Start is the first kilobytes of a file: as written, and decoded to UTF-8.
type Start struct {
	Raw, Text []byte
	// Whole says that the file ends there.
	Whole bool
}

// Lines returns the whole lines that are not blank, without their ends.
func (s Start) Lines() (lines [][]byte) {
	for line := range bytes.Lines(s.Text) {
		if whole := s.Whole || bytes.HasSuffix(line, []byte("\n")); whole && len(bytes.TrimSpace(line)) > 0 {
			lines = append(lines, bytes.TrimRight(line, "\r\n"))
		}
	}
	return lines
}

// Fit is how well the content of a file suits a format.
type Fit int

// A file's extension counts for more than Likely, and for less than Certain.
const (
	Unlikely Fit = iota
	Possible
	Likely
	Certain
)

// If returns f if the condition holds, and otherwise Unlikely.
func (f Fit) If(condition bool) Fit {
	if condition {
		return f
	}
	return Unlikely
}
