package format

import "bytes"

// An Ender is a Format whose records do not simply end with a line.
type Ender interface {
	// EndsRecord reports whether a file's last bytes end a record. An error says why the
	// file cannot be whole as it is.
	EndsRecord(Ends) (bool, error)
}

// Ends are the first and the last few kilobytes of a file that is neither empty nor compressed.
type Ends struct {
	Size int64
	// RawHead is as written. Head and Tail are decoded to UTF-8.
	RawHead, Head, Tail []byte
	// Whole says that Tail is the whole file.
	Whole bool
}

// EndLine reports whether the file ends with delimiter or, if that is empty, with a line end.
func (e Ends) EndLine(delimiter string) bool {
	if delimiter != "" {
		i := bytes.LastIndex(e.Tail, []byte(delimiter))
		return i >= 0 && len(bytes.TrimSpace(e.Tail[i+len(delimiter):])) == 0
	}
	return bytes.HasSuffix(e.Tail, []byte("\n")) || bytes.HasSuffix(e.Tail, []byte("\r")) && !bytes.Contains(e.Tail, []byte("\n"))
}
