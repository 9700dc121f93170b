package logins

import (
	"encoding/json"
	"reflect"
	"strconv"
	"testing"
	"time"
)

var dawn = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// reopened passes a book through its stored form, as every pass does.
func reopened(t *testing.T, book *Book) *Book {
	t.Helper()
	text, err := json.Marshal(book)
	if err == nil {
		book, err = Parse(text)
	}
	if err != nil {
		t.Fatal(err)
	}
	return book
}

func TestAPasswordEndsOnlyAfterItsSuccessorHasArrived(t *testing.T) {
	book, _ := Parse(nil)
	expect := func(hash string, after time.Duration, want ...string) {
		t.Helper()
		book = reopened(t, book)
		if book.Update(map[string]string{"app": hash}, dawn.Add(after)); !reflect.DeepEqual(book.Hashes()["app"], want) {
			t.Fatalf("%q after %s gives %q, want %q", hash, after, book.Hashes(), want)
		}
	}
	expect("", 0)
	expect("a", 0, "a")
	expect("b", 0, "b", "a")
	expect("b", 100*time.Hour, "b", "a")
	if !book.Outgoing("app", "a") || len(book.Settle(dawn.Add(time.Hour))) != 1 || book.Outgoing("app", "a") || book.Settle(dawn) != nil {
		t.Fatalf("settling leaves %+v", book)
	}
	expect("c", time.Minute, "c", "a", "b")
	expect("", time.Hour, "c", "b")
	expect("b", time.Hour, "b", "c")

	for n := range 3 * mostReplaced {
		book.Update(map[string]string{"app": strconv.Itoa(n)}, dawn)
	}
	if kept := len(book.Hashes()["app"]); kept != 1+mostReplaced {
		t.Errorf("%d passwords work", kept)
	}
	if book.Update(nil, dawn); len(book.Hashes()) > 0 {
		t.Errorf("a removed user has %q", book.Hashes())
	}
}

// Secrets hold such text, so it must never be edited.
func TestFormat1(t *testing.T) {
	book, err := Parse([]byte(`{"format":1,"users":{"app":{"hash":"c","replaced":[{"hash":"a","until":"2030-01-01T00:00:00Z"},{"hash":"b"}]}}}`))
	if want := (user{Password{Hash: "c"}, []replaced{{Password{Hash: "a"}, dawn}, {Hash: "b"}}}); err != nil || !reflect.DeepEqual(book.Users["app"], want) {
		t.Errorf("got %+v, %v", book, err)
	}
	if _, err := Parse([]byte(`{"format":2}`)); err == nil {
		t.Error("a later format is read")
	}
}
