package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/snapship/snapship/internal/service"
)

// untilStopped is done at the first SIGINT or SIGTERM, or after a timeout that is not zero.
// A second one ends the process at once. SIGHUP stops too, unless the command reloads.
func (a *app) untilStopped(ctx context.Context, timeout time.Duration, reloads bool) (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !reloads && !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(ctx, signals...)
	context.AfterFunc(ctx, func() {
		signal.Ignore(syscall.SIGHUP) // a closing terminal sends it twice
		stop()
	})
	a.stop = stop
	if timeout > 0 {
		time.AfterFunc(timeout, stop)
	}
	return ctx, stop
}

// hangups are the SIGHUPs of a command that reloads.
type hangups struct {
	signals chan os.Signal
	// terminals are those of the standard streams that were terminals at the start.
	terminals []io.Writer
}

// catchHangups keeps SIGHUP from ending the process from now on.
func (a *app) catchHangups() hangups {
	h := hangups{signals: make(chan os.Signal, 1)}
	if !signal.Ignored(syscall.SIGHUP) {
		h.terminals = slices.DeleteFunc([]io.Writer{a.Out, a.Err}, func(w io.Writer) bool { return !isTerminal(w) })
	}
	signal.Notify(h.signals, syscall.SIGHUP)
	return h
}

// reloadOn reloads at each SIGHUP until ctx is done. If the signal came because the
// command's terminal was closed, it stops the command instead.
func (a *app) reloadOn(ctx context.Context, h hangups, reload func() error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-h.signals:
		}
		if slices.ContainsFunc(h.terminals, func(w io.Writer) bool { return !isTerminal(w) }) {
			a.stop()
			return
		}
		service.Reloading()
		err := reload()
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			a.log.Error("the config was not reloaded, and the old one still applies", "error", err)
		} else {
			a.log.Info("config reloaded", "path", a.configPath)
		}
		service.Ready()
	}
}
