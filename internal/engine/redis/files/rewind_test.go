package files

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestRewindCutsBetweenWholeTransactions(t *testing.T) {
	const (
		early = "#TS:10\r\n*2\r\n$3\r\nDEL\r\n$8\r\n#TS:99\r\n\r\n"
		split = "*1\r\n$5\r\nMULTI\r\n#TS:11\r\n*2\r\n$3\r\nDEL\r\n$1\r\nb\r\n*1\r\n$4\r\nEXEC\r\n"
		late  = "#TS:12\r\n*1\r\n$8\r\nFLUSHALL\r\n"
	)
	for second, want := range map[int64]string{10: "", 11: early, 12: early + split, 13: early + split + late} {
		dir := t.TempDir()
		log, err := os.Create(filepath.Join(dir, "stream"))
		if err != nil {
			t.Fatal(err)
		}
		_, err = log.WriteString(early + split + late + "*2\r\n$3\r\nDE")
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, "base"), nil, 0o600))
		names, rewindErr := Rewind(dir, "base", log, second)
		if err = errors.Join(err, rewindErr, log.Close()); err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(filepath.Join(dir, names[1])); string(got) != want {
			t.Errorf("before second %d there is %q", second, got)
		}
		if _, logs, err := Journal(dir); err != nil || len(logs) != 1 {
			t.Errorf("the manifest lists %v: %v", logs, err)
		}
	}
}
