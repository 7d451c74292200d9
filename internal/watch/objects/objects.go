// Package objects is the snapshot.Storage of objects in buckets. It may import watch, snapshot, and what
// those import.
package objects

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/zeebo/xxh3"

	"github.com/snapship/snapship/internal/bucket"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/afterread"
	"github.com/snapship/snapship/internal/watch/disk"
	"github.com/snapship/snapship/internal/watch/queue"
	"github.com/snapship/snapship/internal/watch/snapshot"
	"github.com/snapship/snapship/internal/watch/state"
)

// Storage holds the objects of a source's s3:// and gs:// patterns.
type Storage struct {
	watch.Source
	// Trace is that of the watch.Loop which lists the objects.
	Trace    func(path, why string)
	patterns []bucket.Pattern
	// avoid holds the moveTo targets.
	avoid []string
	// connections bounds the requests for small objects, of which hundreds run at once.
	connections watch.Semaphore

	mu      sync.Mutex
	clients map[int]*s3.Client // by pattern
}

// New makes no request. Objects in the folders of avoid are left out.
func New(s watch.Source, avoid []string) (*Storage, error) {
	o := &Storage{Source: s, connections: make(watch.Semaphore, 16), clients: map[int]*s3.Client{}}
	_, urls := s.Includes()
	for _, url := range urls {
		p, err := bucket.ParsePattern(url)
		if err != nil {
			return nil, fmt.Errorf("include: %w", err)
		}
		o.patterns = append(o.patterns, p)
	}
	for _, to := range avoid {
		if watch.Remote(to) {
			o.avoid = append(o.avoid, afterread.Folder(to))
		}
	}
	return o, nil
}

func (o *Storage) client(ctx context.Context, pattern int) (client *s3.Client, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if client = o.clients[pattern]; client == nil {
		client, err = o.patterns[pattern].Client(ctx)
		o.clients[pattern] = client
	}
	return client, err
}

// pattern is the index of the first pattern that takes the object at url, or -1.
func (o *Storage) pattern(url string) int {
	if !watch.Remote(url) || o.ExcludesObject(url) {
		return -1
	}
	at := bucket.Locate(drop.Version{Path: url})
	return slices.IndexFunc(o.patterns, func(p bucket.Pattern) bool {
		return strings.HasPrefix(url, p.Scheme) && p.Match(at.Bucket, at.Key) && !o.avoids(p, url)
	})
}

// avoids reports whether an object lies in a moveTo target, or below one that only p's wildcards enter.
func (o *Storage) avoids(p bucket.Pattern, url string) bool {
	dir, _ := path.Split(url)
	return slices.ContainsFunc(o.avoid, func(target string) bool {
		return dir == target || strings.HasPrefix(dir, target) && literalFolder(p)+1 < len(target)
	})
}

func (o *Storage) locate(ctx context.Context, v drop.Version) (bucket.Object, *s3.Client, error) {
	i := o.pattern(v.Path)
	if i < 0 {
		return bucket.Object{}, nil, drop.ErrGone // the config no longer asks for it
	}
	client, err := o.client(ctx, i)
	return bucket.Locate(v), client, err
}

// Takes implements snapshot.Storage.
func (o *Storage) Takes(url string) bool { return o.pattern(url) >= 0 }

// List implements snapshot.Storage.
func (o *Storage) List(ctx context.Context, visit func(disk.File, string)) (faults []disk.Fault) {
	for i, p := range o.patterns {
		found, err := o.listPattern(ctx, i, visit)
		named := p.Prefix() == p.Glob && p.Glob != "" && !strings.HasSuffix(p.Glob, "/")
		if err == nil && named && !found {
			err = fs.ErrNotExist
		}
		if err != nil {
			faults = append(faults, disk.Fault{Path: p.Scheme + "://" + p.Bucket + "/" + p.Glob, Err: err, Named: named})
		}
	}
	return faults
}

func (o *Storage) listPattern(ctx context.Context, i int, visit func(disk.File, string)) (found bool, err error) {
	client, err := o.client(ctx, i)
	if err != nil {
		return false, err
	}
	for object, err := range o.patterns[i].List(ctx, client, "") {
		if err != nil {
			return found, err
		}
		found = true
		v := o.patterns[i].Version(o.Name, object)
		if !o.Takes(v.Path) {
			o.Trace(v.Path, "exclude matches it, or it lies in a moveTo folder")
			continue
		}
		o.Trace(v.Path, "")
		// The ETag does for an object what ctime does for a file.
		stamp := disk.Stamp{Size: v.Size, Modified: v.Modified.UnixNano(), Changed: int64(xxh3.HashString(v.Revision))}
		visit(disk.File{Place: disk.Place{Path: v.Path, Literal: literalFolder(o.patterns[i])}, Stamp: stamp}, v.Revision)
	}
	return found, nil
}

// Examine reads nothing of an object: its version holds the ETag, and every read pins that.
func (*Storage) Examine(_ context.Context, f disk.File, _ snapshot.Hints) (snapshot.Examined, error) {
	return snapshot.Examined{Hash: strconv.FormatUint(uint64(f.Changed), 16)}, nil
}

// Opener implements snapshot.Storage.
func (o *Storage) Opener(r state.Record) drop.Opener {
	return func(ctx context.Context, offset int64) (io.ReadCloser, error) {
		object, client, err := o.locate(ctx, r.Version)
		if err != nil {
			return nil, err
		}
		open := object.Opener(client)
		if r.Size <= queue.SmallSize {
			defer o.connections.Enter()()
			if open, err = watch.InMemory(ctx, drop.File{Version: r.Version, Open: open}); err != nil {
				return nil, err
			}
		}
		return open(ctx, offset)
	}
}

// Find implements snapshot.Storage.
func (o *Storage) Find(ctx context.Context, r state.Record) (state.Record, error) {
	defer o.connections.Enter()()
	object, client, err := o.locate(ctx, r.Version)
	if err == nil {
		err = object.Check(ctx, client)
	}
	return r, err
}

// AfterRead moves an object to the first target of a plan, or else deletes it.
func (o *Storage) AfterRead(ctx context.Context, r state.Record, plan afterread.Plan) (disk.Place, error) {
	defer o.connections.Enter()()
	object, client, err := o.locate(ctx, r.Version)
	switch {
	case err != nil:
	case len(plan.Targets) == 0:
		err = object.Delete(ctx, client)
	default:
		folder := afterread.Folder(plan.Targets[0].MoveTo) + plan.Targets[0].Below
		err = fs.ErrExist
		for try := 0; errors.Is(err, fs.ErrExist); try++ {
			to := bucket.Locate(drop.Version{Path: folder + afterread.Name(path.Base(object.Key), r.Modified, try)})
			err = object.Move(ctx, client, to.Bucket, to.Key)
		}
	}
	if errors.Is(err, drop.ErrGone) {
		err = watch.ErrMoved
	}
	return r.At.Place, err
}

// literalFolder is the length of a pattern's URL up to the last slash before its first wildcard.
func literalFolder(p bucket.Pattern) int {
	return strings.LastIndexByte(p.Scheme+"://"+p.Bucket+"/"+p.Prefix(), '/')
}
