package service

import (
	"cmp"
	"runtime"
)

// allCores is what the machine, a container's quota or GOMAXPROCS allowed at the start.
var allCores = runtime.GOMAXPROCS(0)

// LimitCores lets the program keep at most n cores busy, or all if n is 0. It returns the limit before.
func LimitCores(n int) (before int) {
	before, n = runtime.GOMAXPROCS(0), min(cmp.Or(n, allCores), allCores)
	if n != before { // once it is set, the runtime no longer follows a container's quota
		runtime.GOMAXPROCS(n)
	}
	return before
}
