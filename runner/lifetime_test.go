package runner

import (
	"strings"
	"testing"
	"time"

	"github.com/qcr-ci/qcr-ci/safety/ci"
)

func TestTimeLeft(t *testing.T) {
	now := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	job := []string{"CI_JOB_TIMEOUT=3600", "CI_JOB_STARTED_AT=2027-01-01T11:30:00Z"}
	for _, c := range []struct {
		timeout, want time.Duration
		env           []string
		cure          string
	}{
		{45 * time.Minute, 45 * time.Minute, nil, "--timeout"},
		{45 * time.Minute, 29 * time.Minute, job, "job's timeout"},
		{0, 29 * time.Minute, job, "job's timeout"},
		{time.Minute, time.Minute, job, "--timeout"},
	} {
		left, late := timeLeft(c.timeout, ci.NewJob(c.env), now)
		if left != c.want || !strings.Contains(late.Reason, c.cure) {
			t.Errorf("%+v: %s, %v", c, left, late)
		}
	}
	if _, late := timeLeft(0, ci.NewJob(nil), now); late != nil {
		t.Errorf("no limit ends with %v", late)
	}
}
