package zktest

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"drover.dev/drover/test/harness"
)

// shape is the part of a spec that the servers can confirm.
type shape struct {
	Version   string `json:"version"`
	Members   int    `json:"members"`
	Observers int    `json:"observers"`
}

func (s Survey) truth(want shape) harness.Truth {
	seats, err := s.seats()
	truth := harness.Truth{Unavailable: err, Unready: err, NotServing: map[string]error{}, Roles: map[string]string{}}
	if err == nil {
		truth.Unready = s.differsFrom(want, seats)
	}
	for _, m := range s {
		truth.NotServing[m.Pod.Name] = m.notServing()
		if m.Silent == nil {
			truth.Roles[m.Pod.Name] = m.Mode
		}
	}
	return truth
}

func (m Member) notServing() error {
	if m.Mode == "" {
		return fmt.Errorf("%s does not serve: %w", m.Pod.Name, cmp.Or(m.Silent, errors.New("it has no quorum")))
	}
	return nil
}

func (s Survey) differsFrom(want shape, seats map[string]string) error {
	if pods := want.Members + want.Observers; len(s) != pods || len(seats) != pods || len(s.In("leader")) != 1 {
		return fmt.Errorf("for %d pods, the membership is %v and the servers are:\n%s", pods, seats, s)
	}
	for _, m := range s {
		ordinal, _ := strconv.Atoi(m.Pod.Name[strings.LastIndexByte(m.Pod.Name, '-')+1:])
		seat := "participant"
		if ordinal >= want.Members {
			seat = "observer"
		}
		switch err := m.notServing(); {
		case err != nil:
			return err
		case m.Pod.DeletionTimestamp != nil:
			return fmt.Errorf("%s is being deleted", m.Pod.Name)
		case m.Version != want.Version:
			return fmt.Errorf("%s runs %s, not %s", m.Pod.Name, m.Version, want.Version)
		case seats[m.Pod.Name] != seat || (m.Mode == "observer") != (seat == "observer"):
			return fmt.Errorf("%s should be a %s, is listed as %q, and acts as %s", m.Pod.Name, seat, seats[m.Pod.Name], m.Mode)
		}
	}
	return nil
}
