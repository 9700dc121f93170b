package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"
)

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
