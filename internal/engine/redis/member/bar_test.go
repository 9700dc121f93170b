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
	m.run = m.newRun(nil)
	return m
}

func TestALapseCountsOnlyIfThePrimaryUsesIt(t *testing.T) {
	m := barredMember(t, 1)
	if err := m.uphold(t.Context(), 1); err != nil || m.barredFor() < node.UnpledgedOver {
		t.Errorf("with no poll, the bar has stood for %s: %v", m.barredFor(), err)
	}
	m = barredMember(t, 1)
	observed := node.Promotion{Token: node.Token{Run: m.run.id, Clock: m.clock() - time.Second}}
	if standing, err := m.answerPoll(t.Context(), node.Caller{ID: "primary"}); err != nil || !standing.Lapsed {
		t.Fatalf("the poll gives %+v, %v", standing, err)
	}
	if err := m.promote(t.Context(), observed); !strings.Contains(fmt.Sprint(err), "no longer fenced") {
		t.Errorf("after a renewal, a promotion gives %v", err)
	}
}

func TestNoPromotionAfterAFailoverIsCalledOff(t *testing.T) {
	m := barredMember(t, 0)
	if err := m.promote(t.Context(), node.Promotion{Token: node.Token{Run: m.run.id, Clock: m.clock()}}); !strings.Contains(fmt.Sprint(err), "no longer fenced") {
		t.Errorf("a promotion gives %v", err)
	}
}
