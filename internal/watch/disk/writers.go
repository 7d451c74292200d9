package disk

import "os"

// Writers is what the system knows of the processes that write a file.
type Writers int

const (
	// WritersUnknown means that the system cannot tell.
	WritersUnknown Writers = iota
	// NoWriter means that no process has the file open or mapped for writing.
	NoWriter
	// HasWriter means that some process has.
	HasWriter
)

// WritersOf asks about a file that is open for reading only. The answer is for this moment.
func WritersOf(f *os.File) Writers {
	writers := WritersUnknown
	if conn, err := f.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { writers = askWriters(fd, f.Name()) })
	}
	return writers
}

// Writers is WritersOf for the file at p.
func (p Place) Writers() Writers {
	f, _, err := p.Open()
	if err != nil {
		return WritersUnknown
	}
	defer f.Close()
	return WritersOf(f)
}
