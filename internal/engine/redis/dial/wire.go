package dial

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// longestText bounds a reply to INFO, and a word of a replica's handshake.
const longestText = 1 << 20

// Wire speaks the start of the replication protocol, which the client library does not. What follows is read from Reader.
type Wire struct {
	*bufio.Reader
	Conn io.Writer
}

// NewWire begins on a new connection.
func NewWire(conn io.ReadWriter) Wire { return Wire{bufio.NewReaderSize(conn, 256<<10), conn} }

// ReplyError is a server's refusal. Like the library's, it is a redis.Error.
type ReplyError string

func (e ReplyError) Error() string { return string(e) }

// RedisError marks the type.
func (ReplyError) RedisError() {}

// Send writes a command.
func (w Wire) Send(command ...string) error {
	text := fmt.Appendf(nil, "*%d\r\n", len(command))
	for _, word := range command {
		text = fmt.Appendf(text, "$%d\r\n%s\r\n", len(word), word)
	}
	_, err := w.Conn.Write(text)
	return err
}

// Line reads the next. An empty one only keeps the connection alive.
func (w Wire) Line() (string, error) {
	text, err := w.ReadSlice('\n')
	line := strings.TrimSpace(string(text))
	if refusal, refused := strings.CutPrefix(line, "-"); refused && err == nil {
		return "", ReplyError(refusal)
	}
	return line, err
}

// Ask returns the first line of the reply.
func (w Wire) Ask(command ...string) (line string, err error) {
	for err = w.Send(command...); err == nil && line == ""; {
		line, err = w.Line()
	}
	return line, err
}

// Text reads the string that a line announces.
func (w Wire) Text(line string) (string, error) {
	length, err := strconv.Atoi(strings.TrimPrefix(line, "$"))
	if err != nil || length < 0 || length > longestText {
		return "", errors.New("it does not speak the protocol of Redis")
	}
	text := make([]byte, length+len("\r\n"))
	_, err = io.ReadFull(w, text)
	return string(text[:length]), err
}

// Command reads one of a few words.
func (w Wire) Command() (words []string, err error) {
	line, err := w.Line()
	count, _ := strconv.Atoi(strings.TrimPrefix(line, "*"))
	if err == nil && (count < 1 || count > 32) {
		return nil, errors.New("it sends no command")
	}
	for err == nil && len(words) < count {
		var word string
		if line, err = w.Line(); err == nil {
			word, err = w.Text(line)
		}
		words = append(words, word)
	}
	return words, err
}
