package watch_test

import (
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestQueuedFileThatGrowsAndIsRenamedHasNotFailed(t *testing.T) {
	simulate(t, func(r *rig) {
		r.source.Ordered = true
		r.write("a.log", "a\n")
		r.write("b.log", "b\n")
		// The file system's clock is coarse, and a real log changes long after its birth.
		for stat := (unix.Statx_t{}); stat.Ctime == stat.Btime; {
			r.must(os.Chmod(r.path("b.log"), 0o600))
			r.must(unix.Statx(unix.AT_FDCWD, r.path("b.log"), 0, unix.STATX_BTIME|unix.STATX_CTIME, &stat))
			if stat.Mask&unix.STATX_BTIME == 0 {
				r.Skip("the file system keeps no time of birth")
			}
		}
		r.down.Store(true)
		r.start()
		r.pass(5 * time.Second)
		r.stop()
		r.append("b.log", "more\n")
		r.rename("b.log", "b.log.1")
		r.down.Store(false)
		r.onceOK("a", "b", "more")
		r.expectFailed("")
	})
}
