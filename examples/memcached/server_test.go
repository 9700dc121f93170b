package memcached_test

import (
	"bytes"
	"strconv"
	"strings"

	"drover.dev/drover/test/sim"
)

// parse models how memcached takes its command line. The contract test holds it against the real one.
func parse(args []string) (options map[string]string, complaint string) {
	options = map[string]string{}
	for _, arg := range args {
		name, value, _ := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
		options[name] = value
		if number, _ := strconv.Atoi(value); number > 0 {
			continue
		}
		switch name {
		case "threads":
			return nil, "Number of threads must be greater than 0"
		case "conn-limit":
			return nil, "Maximum connections must be greater than 0"
		}
	}
	return options, ""
}

// session models the one command that the agent sends.
func session(version string) sim.Session {
	return func(input []byte) (used int, reply []byte, hangUp bool) {
		line, _, whole := bytes.Cut(input, []byte("\n"))
		switch {
		case !whole:
			return 0, nil, false
		case string(bytes.TrimSpace(line)) == "version":
			return len(line) + 1, []byte("VERSION " + version + "\r\n"), false
		}
		return len(line) + 1, []byte("ERROR\r\n"), false
	}
}
