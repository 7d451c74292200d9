package disk_test

import (
	"testing"

	"github.com/snapship/snapship/internal/watch/disk"
)

func TestWindowsPaths(t *testing.T) {
	check := func(pattern, path string, want bool) {
		t.Helper()
		if glob, err := disk.ParseGlob(pattern); err != nil || glob.Match(path) != want {
			t.Errorf("%s on %s: want %v (%v)", pattern, path, want, err)
		}
	}
	check(`C:\Logs\*.log`, `c:\logs\APP.LOG`, true)
	check(`C:/Logs/**/*.log`, `C:\Logs\a\b.log`, true)
	check(`C:\Logs\*.log`, `D:\Logs\a.log`, false)
	check(`C:\Logs\*.log`, `C:\Logs\a\b.log`, false)
	check(`\\erp\exports\*\*.csv`, `\\erp\exports\in\a.csv`, true)
	check(`\\?\C:\Logs\*.log`, `\\?\C:\Logs\a.log`, true)
}
