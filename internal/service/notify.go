package service

import "github.com/coreos/go-systemd/v22/daemon"

// Ready tells systemd that the program has started, or has finished a reload.
func Ready() { notify(daemon.SdNotifyReady) }

// Reloading tells systemd that a reload has begun. Ready ends it.
func Reloading() { notify(daemon.SdNotifyReloading + "\n" + daemon.SdNotifyMonotonicUsec()) }

// Stopping tells systemd that the program is saving its place.
func Stopping() { notify(daemon.SdNotifyStopping) }

// notify does nothing under another manager. If it fails under systemd, systemd reports a timeout.
func notify(state string) { _, _ = daemon.SdNotify(false, state) }
