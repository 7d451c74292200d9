//go:build !linux && !windows

package disk

func askWriters(uintptr, string) Writers { return WritersUnknown }
