// Command reasondoc prints the status page with its tables of reasons written anew.
package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"drover.dev/drover/internal/lifecycle"
)

const begin, end = "<!-- Generated from internal/lifecycle/reasons.go by make generate. -->\n", "<!-- End of the generated part. -->\n"

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: reasondoc PAGE")
	}
	page, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	head, rest, _ := strings.Cut(string(page), begin)
	_, tail, marked := strings.Cut(rest, end)
	if !marked {
		log.Fatalf("%s lacks the marks around the generated part", os.Args[1])
	}
	fmt.Print(head, begin,
		table("Well, or on its way", "These end by themselves. If one lasts, its message says what it waits for.", lifecycle.AtWork, lifecycle.Waiting),
		table("Trouble that may pass", fmt.Sprintf("These clear when their cause does. Trouble that lasts %.0f minutes sets `Stalled`.", lifecycle.TroublePatience.Minutes()), lifecycle.InTrouble),
		table("Stalled", "These set `Stalled` at once.", lifecycle.NeedsPerson),
		"\n", end, tail)
}

func table(title, lead string, urgencies ...lifecycle.Urgency) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n### %s\n\n%s\n\n| Reason | Meaning | What to do |\n|---|---|---|\n", title, lead)
	for _, reason := range lifecycle.Reasons {
		if slices.Contains(urgencies, reason.Urgency) {
			fmt.Fprintf(&text, "| `%s` | %s | %s |\n", reason.Name, reason.Meaning, reason.Advice)
		}
	}
	return text.String()
}
