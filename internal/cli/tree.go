package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

// member is one in status, with what its agent has said just now.
type member struct {
	v1.MemberStatus
	lifecycle.Detail
	Zone      string `json:"zone,omitempty"`
	DiskUsed  int64  `json:"diskUsedBytes,omitempty"`
	DiskTotal int64  `json:"diskTotalBytes,omitempty"`
}

func (p *plugin) showOne(ctx context.Context, args []string, seen peaks) error {
	found, err := p.find(ctx, args)
	if err != nil {
		return err
	}
	s := summarize(found, seen)
	if err := p.addDetails(ctx, found, s.Members); err != nil {
		p.warn("slots, lag and disk use are left out: " + err.Error())
	}
	if p.format != "" {
		return emit(p, s)
	}
	printTree(p.out, &s)
	return nil
}

func (p *plugin) addDetails(ctx context.Context, t target, members []member) error {
	look, err := p.inspect(ctx, t)
	if err != nil {
		return err
	}
	if look.Snapshot == nil {
		return errors.New(look.Refusal.Message)
	}
	for i := range members {
		shown, m := &members[i], look.Snapshot.Member(members[i].Name)
		if m == nil || m.Pod == nil {
			continue
		}
		if shown.Zone, shown.Detail = m.Pod.Node.Zone, look.Reading.Detail(m); m.Agent != nil {
			shown.DiskUsed, shown.DiskTotal = m.Agent.Disk.Total-m.Agent.Disk.Free, m.Agent.Disk.Total
		} else if shown.Ready && err == nil {
			err = fmt.Errorf("%s does not answer: %s", m.Name, m.Silence)
		}
	}
	return err
}

func printTree(out *screen, s *summary) {
	serves := out.paint(red, "does not serve")
	if s.Available {
		serves = "serves"
	}
	out.table([][]string{{out.paint(bold, s.title()), s.Version, serves, s.state(out)}})
	if !s.Ready {
		out.wrap("  ", s.Message)
	}
	s.printBackups(out)
	s.printProgress(out)

	lines := memberLines(out, s)
	for i, m := range s.Members {
		lastGroup := !slices.ContainsFunc(s.Members[i:], func(other member) bool { return other.Group != m.Group })
		fork, trunk := branch(lastGroup)
		if i == 0 || s.Members[i-1].Group != m.Group {
			out.line(fork, m.Group)
		}
		fork, stem := branch(i+1 == len(s.Members) || s.Members[i+1].Group != m.Group)
		out.line(trunk, fork, lines[i])
		if m.Message != "" {
			out.wrapUnder(trunk+stem+"  ", trunk+stem+"  ", m.Message)
		}
	}
}

func branch(last bool) (fork, below string) {
	if last {
		return "└ ", "  "
	}
	return "├ ", "│ "
}

// memberLines shortens what the tree's title and groups say already, until the lines fit.
func memberLines(out *screen, s *summary) (lines []string) {
	const treeWidth = 4
	for _, shorten := range []func(member) string{
		func(m member) string { return m.Name },
		func(m member) string { return "…" + strings.TrimPrefix(m.Name, s.Name) },
		func(m member) string { return "…" + m.Name[strings.LastIndexByte(m.Name, '-'):] },
	} {
		var rows [][]string
		for _, m := range s.Members {
			mark, share, disk := out.paint(red, "✗ "), m.Holds, ""
			if m.Ready {
				mark = out.paint(green, "✓ ")
			}
			if m.Lag != "" {
				share = strings.TrimPrefix(share+", lag "+m.Lag, ", ")
			}
			if m.DiskTotal > 0 {
				disk = fmt.Sprintf("disk %d%%", 100*m.DiskUsed/m.DiskTotal)
			}
			// A cloud's node names go on with a domain.
			node, _, _ := strings.Cut(m.Node, ".")
			if strings.Trim(m.Node, "0123456789.") == "" {
				node = m.Node
			}
			rows = append(rows, []string{mark + shorten(m), m.Role, node, m.Zone, share, disk})
		}
		if lines = align(rows); len(lines) == 0 || treeWidth+widthOf(lines[0])-2 <= out.width {
			break
		}
	}
	return lines
}
