package sinktest

import (
	"net/http"
	"slices"
)

// Replying returns an Answer that keeps nothing.
func Replying(status int, body string, headers ...string) func(*Exchange) {
	return func(x *Exchange) { x.Reply(status, body, headers...) }
}

// Keeping returns an Answer that keeps all events.
func Keeping(status int, body string, headers ...string) func(*Exchange) {
	return func(x *Exchange) {
		x.Keep(x.Events...)
		x.Reply(status, body, headers...)
	}
}

// Once gives an answer to the first request, and accepts the others.
func Once(answer func(*Exchange)) func(*Exchange) {
	return func(x *Exchange) {
		if x.Number == 1 {
			answer(x)
		} else {
			x.Accept()
		}
	}
}

// FailingItem returns an Answer to bulk requests that fails the event with a message.
func FailingItem(message string, status int, errorType string) func(*Exchange) {
	return func(x *Exchange) {
		x.Items(func(e Event) (int, string) {
			if e.Text("message") == message {
				return status, errorType
			}
			return http.StatusCreated, ""
		})
	}
}

// Position finds the event with a message in the request, or returns -1.
func (x *Exchange) Position(message string) int {
	return slices.IndexFunc(x.Events, func(e Event) bool { return e.Text("message") == message })
}

// Poison returns an Answer that refuses the events for which isPoison holds, without saying that
// they are to blame: a bulk request fails them in its pipeline, and any other is refused whole, with status.
func Poison(status int, isPoison func(Event) bool) func(*Exchange) {
	return func(x *Exchange) {
		switch {
		case x.isBulk():
			x.Items(func(e Event) (int, string) {
				if !isPoison(e) {
					return http.StatusCreated, ""
				} else if status == http.StatusInternalServerError {
					return status, "fail_processor_exception"
				}
				return http.StatusBadRequest, "illegal_argument_exception"
			})
		case slices.ContainsFunc(x.Events, isPoison):
			x.Reply(status, "the request was refused")
		default:
			x.Accept()
		}
	}
}
