package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"drover.dev/drover/internal/lifecycle"
)

// outlook is what applying one manifest would do.
type outlook struct {
	Cluster string `json:"cluster"`
	New     bool   `json:"new,omitempty"`
	Refusal string `json:"refusal,omitempty"`
	// Obstacles would hold the steps up.
	Obstacles []string      `json:"obstacles,omitempty"`
	Steps     []plannedStep `json:"steps,omitempty"`
	Restarts  []string      `json:"restarts,omitempty"`
	Downtime  []string      `json:"downtime,omitempty"`
	// Moves counts slots or shards, and bytes.
	Moves map[string]int64 `json:"moves,omitempty"`
}

// plannedStep has the words of the Event that the step will make.
type plannedStep struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func (o *outlook) add(forecast *lifecycle.Forecast) {
	o.Restarts, o.Downtime, o.Moves = forecast.Restarts, forecast.Downtime, map[string]int64{}
	for _, about := range forecast.Steps {
		o.Steps = append(o.Steps, plannedStep{about.Reason, about.Message})
		for unit, amount := range map[string]int64{about.Moves.Of: int64(about.Moves.Count), "bytes": about.Moves.Bytes} {
			if amount > 0 {
				o.Moves[unit] += amount
			}
		}
	}
}

func (p *plugin) printOutlooks(outlooks []outlook) (err error) {
	if p.format != "" {
		err = emit(p, outlooks)
	}
	for i := 0; p.format == "" && i < len(outlooks); i++ {
		if i > 0 {
			p.out.line()
		}
		outlooks[i].print(p.out)
	}
	if err == nil && slices.ContainsFunc(outlooks, func(o outlook) bool { return o.Refusal != "" }) {
		return errReported
	}
	return err
}

func (o *outlook) print(out *screen) {
	switch title := out.paint(bold, o.Cluster); {
	case o.Refusal != "":
		out.line(title, out.paint(red, " would be refused:"))
		out.wrap("  ", o.Refusal)
		return
	case len(o.Steps) == 0:
		out.line(title, " would take no steps.")
		return
	case o.New:
		out.line(title, " would be created:")
	default:
		out.line(title, " would take these steps:")
	}
	for i, step := range o.Steps {
		out.wrap(fmt.Sprintf("%4d. ", i+1), step.Message)
	}
	var moves []string
	for unit, amount := range o.Moves {
		if unit == "bytes" {
			moves = append(moves, "about "+lifecycle.Size(amount))
		} else {
			moves = slices.Insert(moves, 0, fmt.Sprint(amount, " ", unit))
		}
	}
	out.wrap("Restarts  ", cmp.Or(strings.Join(o.Restarts, ", "), "none"))
	out.wrap("Moves     ", cmp.Or(strings.Join(moves, ", "), "nothing"))
	out.wrap("Downtime  ", cmp.Or(strings.Join(o.Downtime, "; "), "none"))
	if len(o.Obstacles) > 0 {
		out.wrap(out.paint(yellow, "Waits     "), strings.Join(o.Obstacles, "; "))
	}
}
