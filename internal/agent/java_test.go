package agent

import "testing"

func TestJavaComplaint(t *testing.T) {
	for output, want := range map[string]string{
		"java.io.IOException: outer\n\tat a.B.c(B.java:1)\nCaused by: java.lang.ClassNotFoundException: x.Y\n\t... 3 more\nExiting\n": "java.lang.ClassNotFoundException: x.Y",
		"Error occurred during initialization of VM\nToo small maximum heap\n":                                                        "Error occurred during initialization of VM: Too small maximum heap",
		"ERROR: [1] bootstrap checks failed\n[1]: too few files\nERROR: did not exit normally\n":                                      "[1]: too few files",
		"one\ntwo\n": "two", "": "",
	} {
		if got := JavaComplaint(output); got != want {
			t.Errorf("%q gives %q", output, got)
		}
	}
}
