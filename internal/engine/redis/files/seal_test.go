package files

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	testLog       = AppendDir + "/appendonly.aof.1.incr.aof"
	testBase      = AppendDir + "/appendonly.aof.1.base.rdb"
	command       = "*3\r\n$3\r\nSET\r\n$3\r\nkey\r\n$5\r\nvalue\r\n"
	emptySnapshot = "REDIS0009\xff\x00\x00\x00\x00\x00\x00\x00\x00"
)

func write(t *testing.T, root, name, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Join(root, AppendDir), 0o700), os.WriteFile(filepath.Join(root, name), []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

// sealedVolume has ten commands in its log.
func sealedVolume(t *testing.T) (string, Seal) {
	t.Helper()
	root := t.TempDir()
	write(t, root, Manifest, "file appendonly.aof.1.base.rdb seq 1 type b\nfile appendonly.aof.1.incr.aof seq 1 type i\n")
	write(t, root, testBase, emptySnapshot)
	write(t, root, testLog, strings.Repeat(command, 10))
	seal, err := Seal{}.Check(root, true)
	if err != nil {
		t.Fatal(err)
	}
	return root, seal
}

func TestDamageIsToldFromWhatACrashLeaves(t *testing.T) {
	ten := strings.Repeat(command, 10)
	for _, c := range []struct{ name, text, flaw string }{
		{testLog, ten + command[:20], ""},
		{testLog, ten + "\x00\x00\x00", ""},
		{testLog, ten + "\x00\x00\x00" + command, ""},
		{testLog, ten[:5*len(command)], "cut short"},
		{testLog, strings.Replace(ten, "value", "vague", 1), "does not match its checksum"},
		{testLog, ten + "noise" + command, "garbled"},
		{testBase, emptySnapshot[:9], "cut short"},
		{Manifest, "file appendonly.aof.1.base.rdb seq 1 type b\n", "cut short"},
	} {
		root, seal := sealedVolume(t)
		write(t, root, c.name, c.text)
		_, err := seal.Check(root, true)
		if flaw, _ := errors.AsType[FlawError](err); (err == nil) != (c.flaw == "") || !strings.Contains(string(flaw), c.flaw) {
			t.Errorf("%s with %.40q: got %v, want %q", c.name, c.text, err, c.flaw)
		}
	}
}

func TestClosingAHoleLosesNoCommand(t *testing.T) {
	root, seal := sealedVolume(t)
	write(t, root, testLog, strings.Repeat(command, 10)+"\x00\x00\x00"+command+"\x00")
	seal, err := seal.Check(root, true)
	if err = errors.Join(err, seal.Tidy(root)); err != nil || !seal.Holed() {
		t.Fatalf("got %+v, %v", seal, err)
	}
	if text, _ := os.ReadFile(filepath.Join(root, testLog)); string(text) != strings.Repeat(command, 11) {
		t.Errorf("the log is %q", text)
	}
}

func TestSalvageGoesOnAfterAGarbledStretch(t *testing.T) {
	root, seal := sealedVolume(t)
	write(t, root, testLog, strings.Repeat(command, 4)+strings.Repeat("?", len(command))+strings.Repeat(command, 5))
	into := t.TempDir()
	err := seal.Salvage(root, into, nil)
	if text, _ := os.ReadFile(filepath.Join(into, testLog)); err != nil || string(text) != strings.Repeat(command, 9) || seal.Lost(root) != int64(len(command)) {
		t.Errorf("got %q and %v, and %d bytes count as lost", text, err, seal.Lost(root))
	}
}
