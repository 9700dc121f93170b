package cli

import (
	"cmp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/backup"
)

// summary is what status shows of a cluster.
type summary struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Version   string `json:"version,omitempty"`
	Available bool   `json:"available"`
	Ready     bool   `json:"ready"`
	Stalled   bool   `json:"stalled"`
	Reason    string `json:"reason"`
	Message   string `json:"message"`
	// Progress lists the long work under way.
	Progress []progress        `json:"progress,omitempty"`
	Members  []member          `json:"members,omitempty"`
	Backup   *v1.BackupSummary `json:"backup,omitempty"`
	Restore  string            `json:"restore,omitempty"`

	created time.Time
}

type progress struct {
	What  string `json:"what"`
	Done  int    `json:"done"`
	Total int    `json:"total"`
}

// peaks remembers the most work that each cluster had left, since status has no total for a drain or a heal.
type peaks map[string]int

func summarize(t target, seen peaks) summary {
	ready := t.condition(v1.Ready)
	s := summary{
		Kind: t.driver.Kind, Namespace: t.GetNamespace(), Name: t.GetName(), Version: t.CommonStatus().Version, created: t.GetCreationTimestamp().Time,
		Available: t.is(v1.Available), Ready: t.is(v1.Ready) && t.current(), Stalled: t.is(v1.Stalled) && t.current(), Reason: ready.Reason, Message: ready.Message,
		Backup: t.CommonStatus().Backup, Restore: t.CommonStatus().Restore,
	}
	if !t.current() {
		s.Reason, s.Message = "Unobserved", "no operator has looked at the present spec yet"
	}
	for _, m := range t.CommonStatus().Members {
		s.Members = append(s.Members, member{MemberStatus: m})
	}
	countDown := func(what string, left int32) {
		key := string(t.GetUID()) + what
		if seen[key] = max(seen[key], int(left)); left == 0 {
			delete(seen, key)
		} else {
			s.Progress = append(s.Progress, progress{what, seen[key] - int(left), seen[key]})
		}
	}
	switch cluster := t.Cluster.(type) {
	case *v1.RedisCluster:
		if move := cluster.Status.SlotMove; move != nil {
			s.Progress = append(s.Progress, progress{"slots moved", int(move.Moved), int(move.Total)})
		}
	case *v1.SearchCluster:
		countDown("shards drained", cluster.Status.DrainingShards)
	case *v1.GlusterPool:
		countDown("files healed", *cmp.Or(cluster.Status.PendingHeals, new(int32)))
	}
	return s
}

func (s *summary) title() string { return strings.ToLower(s.Kind) + "/" + s.Name }

func (s *summary) state(out *screen) string {
	switch {
	case s.Ready:
		return out.paint(green, s.Reason)
	case s.Stalled:
		return out.paint(red, "Stalled: "+s.Reason)
	}
	return out.paint(yellow, s.Reason)
}

func (s *summary) printBackups(out *screen) {
	if s.Restore != "" {
		out.wrap("  ", s.Restore)
	}
	if s.Backup != nil && s.Backup.LastTime != nil {
		out.wrap("  ", "last good backup: "+s.Backup.LastName+", "+age(s.Backup.LastTime.Time)+" old")
	}
	for i := 0; s.Backup != nil && i < len(s.Backup.Windows); i++ {
		window, end := s.Backup.Windows[i], "now"
		if window.To != nil {
			end = backup.Stamp(window.To.Unix())
		}
		out.wrap("  ", "can be restored to: "+backup.Stamp(window.From.Unix())+" to "+end)
	}
	if s.Backup != nil && s.Backup.Failure != "" {
		out.wrapUnder("  "+out.paint(red, "failed backup: "), "    ", s.Backup.Failure)
	}
}

func (s *summary) printProgress(out *screen) {
	for _, work := range s.Progress {
		out.line("  ", out.bar(work.What, work.Done, work.Total))
	}
}

func age(since time.Time) string { return duration.HumanDuration(time.Since(since)) }
