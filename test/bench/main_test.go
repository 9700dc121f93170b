//go:build bench

package bench

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"text/tabwriter"
	"time"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

type result struct {
	measure, baselineName, aim string
	drover, baseline           time.Duration
}

var results []result

// figures are the results that are no times, as rows of the table.
var figures []string

func note(measure, value, aim string) { figures = append(figures, measure+"\t"+value+"\t"+aim) }

func TestMain(m *testing.M) {
	code := redistest.Main(m)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nMEASURE\tDROVER\tBASELINE\t\tRATIO\tAIM")
	for _, r := range results {
		fmt.Fprintf(table, "%s\t%.4g s\t%.4g s\t%s\t%s\t%s\n", r.measure, r.drover.Seconds(), r.baseline.Seconds(), r.baselineName, r.ratio(), r.aim)
	}
	fmt.Fprintln(table, "\nMEASURE\tDROVER\tAIM")
	for _, row := range figures {
		fmt.Fprintln(table, row)
	}
	if table.Flush() != nil {
		code = 1
	}
	os.Exit(code)
}

func (r result) ratio() string {
	ratio := r.drover.Seconds() / r.baseline.Seconds()
	if ratio < 1 {
		return fmt.Sprintf("%.1f× faster", 1/ratio)
	}
	return fmt.Sprintf("%.1f×", ratio)
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// awaitQuiet keeps the pods of the previous measurement from taking CPU from this one.
func awaitQuiet(t *testing.T) {
	t.Helper()
	harness.Await(t, "earlier namespaces to go", func() error {
		if going := harness.Kubectl(t, "get", "namespaces", "--field-selector=status.phase=Terminating", "-o", "name"); going != "" {
			return errors.New(going)
		}
		return nil
	})
}
