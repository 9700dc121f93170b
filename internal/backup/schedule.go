package backup

import (
	"errors"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Schedule is a parsed cron line.
type Schedule struct{ times cron.Schedule }

// ParseSchedule reads five cron fields, or a word such as @daily.
func ParseSchedule(line string) (*Schedule, error) {
	line = strings.TrimSpace(line)
	if strings.Contains(line, "TZ=") && !strings.Contains(line, " ") { // The library would panic.
		return nil, errors.New("it has a time zone and no times")
	}
	times, err := cron.ParseStandard(line)
	if err != nil {
		return nil, err
	}
	if times.Next(time.Unix(0, 0).UTC()).IsZero() {
		return nil, errors.New("no such day ever comes")
	}
	return &Schedule{times}, nil
}

// Due returns the latest of the times in between. However many were missed, that is one.
func (s *Schedule) Due(since, now time.Time) (latest time.Time, due bool) {
	for next := s.times.Next(since.UTC()); !next.IsZero() && !next.After(now); next = s.times.Next(next) {
		latest = next
	}
	return latest, !latest.IsZero()
}
