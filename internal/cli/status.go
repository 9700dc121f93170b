package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	v1 "drover.dev/drover/api/v1"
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
		Kind: t.driver.Kind(), Namespace: t.GetNamespace(), Name: t.GetName(), Version: t.CommonStatus().Version, created: t.GetCreationTimestamp().Time,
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

func age(since time.Time) string { return duration.HumanDuration(time.Since(since)) }

func (s *summary) printBackups(out *screen) {
	if s.Restore != "" {
		out.wrap("  ", s.Restore)
	}
	if s.Backup != nil && s.Backup.LastTime != nil {
		out.wrap("  ", "last good backup: "+s.Backup.LastName+", "+age(s.Backup.LastTime.Time)+" old")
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

func (p *plugin) statusCommand() *cobra.Command {
	var everywhere, watch bool
	command := &cobra.Command{
		Use: "status [KIND/NAME]", Short: "Show all clusters, or the members of one", Args: cobra.MaximumNArgs(2), ValidArgsFunction: p.completeCluster,
		RunE: func(command *cobra.Command, args []string) error {
			if err := p.connect(); err != nil {
				return err
			}
			seen := peaks{}
			show := func(p *plugin) error {
				p.warn(p.operatorAbsence(command.Context()))
				if len(args) > 0 {
					return p.showOne(command.Context(), args, seen)
				}
				return p.showAll(command.Context(), everywhere, seen)
			}
			if watch {
				return p.watch(command.Context(), show)
			}
			return show(p)
		},
	}
	command.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "List the clusters of all namespaces")
	command.Flags().BoolVarP(&watch, "watch", "w", false, "Keep showing changes")
	return p.withOutput(command)
}

// watch redraws a terminal, and prints each new picture to anything else.
func (p *plugin) watch(ctx context.Context, show func(*plugin) error) error {
	out, warnings, last := *p.out, p.log, ""
	defer func() { p.out, p.log = &out, warnings }()
	for {
		var picture bytes.Buffer
		p.out = &screen{&picture, out.width, false, out.colours}
		if p.format == "" {
			p.log = p.out
		}
		if err := show(p); ctx.Err() != nil {
			return nil
		} else if err != nil && last == "" {
			return err
		} else if err != nil {
			p.warn(err.Error())
		}
		if picture.String() != last {
			switch {
			case out.terminal && p.format == "":
				_, _ = fmt.Fprint(&out, "\x1b[H\x1b[2J")
			case last != "":
				out.line(map[string]string{"yaml": "---"}[p.format])
			}
			last = picture.String()
			_, _ = picture.WriteTo(&out)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Second):
		}
	}
}

func (p *plugin) showAll(ctx context.Context, everywhere bool, seen peaks) error {
	namespace := p.namespace
	if everywhere {
		namespace = ""
	}
	all, err := p.list(ctx, namespace)
	summaries := []summary{}
	for _, found := range all {
		summaries = append(summaries, summarize(found, seen))
	}
	switch {
	case err != nil:
		return err
	case p.format != "":
		return emit(p, summaries)
	case len(all) == 0:
		p.log.line("No clusters in ", cmp.Or(namespace, "any namespace"), ".")
	default:
		printTable(p.out, summaries, everywhere)
	}
	return nil
}

func printTable(out *screen, summaries []summary, everywhere bool) {
	rows := [][]string{{"NAMESPACE", "NAME", "SERVES", "MEMBERS", "VERSION", "AGE", "STATE"}}
	for _, s := range summaries {
		serves, ready := out.paint(red, "no"), 0
		if s.Available {
			serves = "yes"
		}
		for _, m := range s.Members {
			if m.Ready {
				ready++
			}
		}
		rows = append(rows, []string{s.Namespace, s.title(), serves, fmt.Sprint(ready, "/", len(s.Members)), s.Version, duration.ShortHumanDuration(time.Since(s.created)), s.state(out)})
	}
	for i := range rows {
		if !everywhere {
			rows[i][0] = ""
		}
	}
	lines := align(rows)
	out.line(lines[0])
	for i, s := range summaries {
		out.line(lines[i+1])
		s.printProgress(out)
	}
}
