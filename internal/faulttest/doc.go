// Package faulttest holds the promises of delivery against seeded schedules of faults.
// Watcher, shipper, handlers, sweep, ledger rules, decoders and sinks are the real ones; S3, SQS,
// the table, Lambda and the log platform are in memory, on a clock that costs no time.
//
// A seed fixes the files, the config and the rate of each fault. Where exactly a fault
// strikes also depends on how goroutines interleave, so give a failing seed several runs:
//
//	go test ./internal/faulttest -run 'TestSchedules/^17$' -schedules 18 -count 50
package faulttest
