package cloud

import (
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/snapship/snapship/internal/drop"
)

// The metrics, in the namespace Snapship. Alarms and the dashboard know them by these names.
const (
	FilesDone        = "FilesDone"
	FilesFailed      = "FilesFailed"
	FilesSkipped     = "FilesSkipped"
	FilesWaiting     = "FilesWaiting"
	FilesHandedOff   = "FilesHandedOff"
	FilesEnqueued    = "FilesEnqueued"
	BytesDone        = "BytesDone"
	RecordsDelivered = "RecordsDelivered"
	RecordsFiltered  = "RecordsFiltered"
	RecordsRejected  = "RecordsRejected"
	MessagesFailed   = "MessagesFailed"
	ObjectsListed    = "ObjectsListed"
	ObjectsFound     = "ObjectsFound"
	BacklogAge       = "BacklogAge"
	SourcesOverdue   = "SourcesOverdue"
	HostsSilent      = "HostsSilent"
)

// Invocation is one run of a function, with its metrics. It is safe for concurrent use.
type Invocation struct {
	*Options
	mu     sync.Mutex
	values map[string]int64
}

// Invoke starts the given metrics at zero, so that alarms on them have data.
func (o *Options) Invoke(metrics ...string) *Invocation {
	in := &Invocation{Options: o, values: map[string]int64{}}
	for _, name := range metrics {
		in.values[name] = 0
	}
	return in
}

// About returns the log for one file.
func (in *Invocation) About(v drop.Version) *slog.Logger {
	return in.Log.With("source", v.Source, "host", v.Host, "path", v.Path)
}

// Count adds to a metric.
func (in *Invocation) Count(metric string, n int64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.values[metric] += n
}

// Emit writes the metrics as one line in CloudWatch's embedded metric format.
func (in *Invocation) Emit() {
	type object = map[string]any
	line := object{"Table": in.Table}
	var definitions []object
	for _, name := range slices.Sorted(maps.Keys(in.values)) {
		line[name] = in.values[name]
		definitions = append(definitions, object{"Name": name, "Unit": unit(name)})
	}
	line["_aws"] = object{
		"Timestamp":         time.Now().UnixMilli(),
		"CloudWatchMetrics": []object{{"Namespace": "Snapship", "Dimensions": [][]string{{"Table"}}, "Metrics": definitions}},
	}
	_ = json.NewEncoder(in.Metrics).Encode(line) // a log that cannot be written has nowhere to say so
}

func unit(name string) string {
	switch name {
	case BytesDone:
		return "Bytes"
	case BacklogAge:
		return "Seconds"
	}
	return "Count"
}
