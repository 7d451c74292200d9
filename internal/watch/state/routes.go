package state

// Route is what the records under one name are for: the files of a source, on their way to one sink.
type Route struct {
	Name, Source, Sink string
	// Files stands for the source's patterns, by which a renamed source is known.
	Files string
	Host  string
}

// Reroute is a change of routes.
type Reroute struct {
	// Routes take the place of all stored ones. Records under a name that no longer has a route are deleted.
	Routes []Route
	// Inherit holds, for a new name, the name whose records it starts with.
	Inherit map[string]string
	// Host, if set, is the host's new name.
	Host string
}
