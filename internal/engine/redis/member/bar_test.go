package member

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"drover.dev/drover/internal/engine/redis/node"
)

// barredMember has had the bar for a minute, in which nobody upheld it.
func barredMember(t *testing.T, round int) *Member {
	t.Helper()
	bar := node.Bar{IDs: []string{strings.Repeat("a", 40)}, Round: round}
	m := memberWith(t, node.Settings{Bar: bar}, node.Copy{}, nodesFile)
	m.born = m.born.Add(-time.Minute)
	return m
}

func TestALapseCountsOnlyIfThePrimaryUsesIt(t *testing.T) {
	m := barredMember(t, 1)
	if err := m.uphold(t.Context(), 1); err != nil || m.barredFor() < node.LeaseOver {
		t.Errorf("with no poll, the bar has stood for %s: %v", m.barredFor(), err)
	}
	m = barredMember(t, 1)
	if standing, err := m.answerPoll(t.Context(), node.Caller{ID: "primary"}); err != nil || !standing.Lapsed {
		t.Fatalf("the poll gives %+v, %v", standing, err)
	}
	if err := m.promote(t.Context(), node.Amendment{}); !strings.Contains(fmt.Sprint(err), "no longer fenced") {
		t.Errorf("after a renewal, a promotion gives %v", err)
	}
}

func TestNoPromotionAfterAFailoverIsCalledOff(t *testing.T) {
	if err := barredMember(t, 0).promote(t.Context(), node.Amendment{}); !strings.Contains(fmt.Sprint(err), "no longer fenced") {
		t.Errorf("a promotion gives %v", err)
	}
}
