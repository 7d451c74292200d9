package disk

import "os"

// openDirectly has no way here to open a file without following a link.
func openDirectly(string) *os.File { return nil }
