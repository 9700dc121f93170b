package backup

import (
	"testing"
	"time"
)

func TestSevenIsSunday(t *testing.T) {
	monday := time.Date(2026, time.January, 5, 0, 0, 0, 0, time.UTC)
	for _, line := range []string{"0 3 * * 7", "0 3 * * 5-7", "0 3 * * 1,7", "CRON_TZ=UTC 0 3 * * 1-7/2"} {
		schedule, err := ParseSchedule(line)
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		if last, _ := schedule.Due(monday, monday.AddDate(0, 0, 7)); last.Weekday() != time.Sunday {
			t.Errorf("%s: the week's last is on %s", line, last.Weekday())
		}
	}
}
