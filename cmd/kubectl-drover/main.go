// Command kubectl-drover is Drover's kubectl plugin.
package main

import (
	"context"
	"os"
	"os/signal"

	"drover.dev/drover/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	code := cli.Run(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
