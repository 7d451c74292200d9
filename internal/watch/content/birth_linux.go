package content

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

func birthOf(f *os.File) (born int64) {
	conn, err := f.SyscallConn()
	if err != nil {
		return 0
	}
	_ = conn.Control(func(fd uintptr) {
		var stat unix.Statx_t
		err := unix.Statx(int(fd), "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &stat)
		if err == nil && stat.Mask&unix.STATX_BTIME != 0 {
			born = time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)).UnixNano()
		}
	})
	return born
}
