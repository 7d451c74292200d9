package stack_test

import (
	"encoding/json"
	"slices"
	"testing"
)

func TestRolesTakeAPermissionsBoundary(t *testing.T) {
	const boundary = "arn:aws:iam::111122223333:policy/boundary"
	for given, want := range map[string]any{"": nil, boundary: boundary} {
		deployed := deploy(t, "boundary", map[string]string{"PermissionsBoundary": given})
		for _, role := range []string{"IngestRole", "SweepRole"} {
			if got := properties[map[string]any](t, deployed, role)["PermissionsBoundary"]; got != want {
				t.Errorf("%s has the boundary %v, want %v", role, got, want)
			}
		}
	}
}

func TestANewAccountHasRoomForTheSweep(t *testing.T) {
	const quota = 10
	deployed := deploy(t, "quota", nil)
	type function struct {
		Events map[string]struct {
			Properties struct {
				ScalingConfig struct{ MaximumConcurrency json.Number }
			}
		}
	}
	ingests, err := properties[function](t, deployed, "Ingest").Events["Queue"].Properties.ScalingConfig.MaximumConcurrency.Int64()
	if sweeps := len(properties[function](t, deployed, "Sweep").Events); err != nil || int(ingests)+sweeps > quota {
		t.Errorf("%d ingest functions and %d sweeps may run at once (%v)", ingests, sweeps, err)
	}
}

func TestThrottlingOfEitherFunctionRings(t *testing.T) {
	deployed := deploy(t, "throttles", nil)
	alarm := properties[struct {
		Metrics []struct {
			MetricStat struct {
				Metric struct {
					MetricName string
					Dimensions []struct{ Value string }
				}
			}
		}
	}](t, deployed, "ThrottlesAlarm")
	var watched []string
	for _, query := range alarm.Metrics {
		if metric := query.MetricStat.Metric; metric.MetricName == "Throttles" {
			watched = append(watched, metric.Dimensions[0].Value)
		}
	}
	if len(slices.Compact(watched)) != 2 {
		t.Errorf("the alarm watches %v", watched)
	}
}
