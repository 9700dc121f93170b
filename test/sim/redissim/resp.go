package redissim

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drover.dev/drover/test/sim"
)

// reply is encoded in RESP2.
type reply string

const ok reply = "+OK\r\n"

func bulk(text string) reply { return reply("$" + strconv.Itoa(len(text)) + "\r\n" + text + "\r\n") }
func integer(n int) reply    { return reply(":" + strconv.Itoa(n) + "\r\n") }

func array(items ...reply) reply {
	var text strings.Builder
	text.WriteString("*" + strconv.Itoa(len(items)) + "\r\n")
	for _, item := range items {
		text.WriteString(string(item))
	}
	return reply(text.String())
}

func words(all ...string) reply {
	items := make([]reply, len(all))
	for i, word := range all {
		items[i] = bulk(word)
	}
	return array(items...)
}

func outcome(err error) reply {
	if err != nil {
		return reply("-" + err.Error() + "\r\n")
	}
	return ok
}

func refusal(text string) reply { return outcome(errors.New(text)) }

var errGarbled = errors.New("not a command")

// nextCommand returns no words if the text ends before the command does.
func nextCommand(text []byte) (command []string, rest []byte, err error) {
	number := func(kind byte) int {
		line, after, whole := bytes.Cut(rest, []byte("\r\n"))
		if len(rest) > 0 && rest[0] != kind {
			err = errGarbled
		}
		if !whole || err != nil {
			return -1
		}
		var n int
		n, err = strconv.Atoi(string(line[1:]))
		rest = after
		return n
	}
	rest = text
	for range number('*') {
		length := number('$')
		if length < 0 || len(rest) < length+2 {
			return nil, text, err
		}
		command, rest = append(command, string(rest[:length])), rest[length+2:]
	}
	return command, rest, err
}

// converse returns a session in which a user logs in, and answer takes each other command. Done follows each batch.
func converse(users acl, answer func(name string, args []string) reply, done func()) sim.Session {
	var queued []reply
	var inTransaction bool
	return func(input []byte) (used int, output []byte, hangUp bool) {
		defer done()
		for rest := input; ; used = len(input) - len(rest) {
			command, after, err := nextCommand(rest)
			if len(command) == 0 {
				return used, output, err != nil
			}
			var answered reply
			switch name := strings.ToUpper(command[0]); {
			case name == "HELLO" && len(command) > 4 && !users.admits(command[3], command[4]):
				answered = refusal("WRONGPASS invalid username-password pair or user is disabled.")
			case name == "HELLO":
				answered = words("server", "redis")
			case name == "AUTH":
				answered = refusal("WRONGPASS invalid username-password pair or user is disabled.")
			case name == "MULTI":
				answered, inTransaction = ok, true
			case name == "EXEC":
				answered, inTransaction, queued = array(queued...), false, nil
			case inTransaction: // A transaction comes in one batch, so nobody can tell that it runs as it arrives.
				answered, queued = "+QUEUED\r\n", append(queued, answer(name, command[1:]))
			case name == "ACL" && strings.EqualFold(command[1], "LIST"):
				answered = users.list()
			case name == "ACL":
				answered = users.change(command[1:])
			case name == "PING":
				answered = "+PONG\r\n"
			default:
				answered = answer(name, command[1:])
			}
			output, rest = append(output, answered...), after
		}
	}
}

func unknown(name string, args []string) reply {
	return refusal(fmt.Sprintf("ERR unknown command '%s', with args beginning with: %q", name, args))
}

// acl holds each user's rules, of which a later one outranks an earlier.
type acl map[string][]string

func (a acl) change(args []string) reply {
	if strings.EqualFold(args[0], "DELUSER") {
		delete(a, args[1])
		return integer(1)
	}
	for _, rule := range args[2:] {
		a[args[1]] = append(slices.DeleteFunc(a[args[1]], func(earlier string) bool { return earlier == rule || rule == "reset" }), rule)
	}
	return ok
}

func (a acl) list() reply {
	var lines []string
	for name, rules := range a {
		lines = append(lines, "user "+name+" "+strings.Join(rules, " "))
	}
	return words(lines...)
}

func (a acl) outranks(user, rule string, others ...string) bool {
	at := slices.Index(a[user], rule)
	return at >= 0 && !slices.ContainsFunc(a[user][at:], func(later string) bool { return slices.Contains(others, later) })
}

func (a acl) admits(user, password string) bool {
	sum := sha256.Sum256([]byte(password))
	return a.outranks(user, "on", "off") && slices.Contains(a[user], "#"+hex.EncodeToString(sum[:]))
}

func (a acl) allows(user, command string) bool {
	return a.outranks(user, "+"+command, "-@all", "-"+command) || a.outranks(user, "+@all", "-@all", "-"+command)
}

var configWord = regexp.MustCompile(`"[^"]*"|\S+`)

// parseConfig returns a config file's settings, its users, and the rest of each line that begins with "sentinel".
func parseConfig(text string) (settings map[string]string, users acl, sentinel [][]string) {
	settings, users = map[string]string{}, acl{}
	for line := range strings.Lines(text) {
		all := configWord.FindAllString(line, -1)
		for i, word := range all {
			if plain, err := strconv.Unquote(word); err == nil {
				all[i] = plain
			}
		}
		switch all[0] {
		case "user":
			users.change(all)
		case "sentinel":
			sentinel = append(sentinel, all[1:])
		default:
			settings[all[0]] = strings.Join(all[1:], " ")
		}
	}
	return settings, users, sentinel
}
