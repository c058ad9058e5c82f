package diagnose_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookorder/hookorder/test/fakeapi"
)

// The snapshots are recorded by the causes' tests in test/, on the real node.
func TestTheCausesInRecordedSnapshots(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.snapshot")
	if len(files) == 0 {
		t.Fatal("there are no snapshots")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, readErr := os.ReadFile(file)
			recorded, err := fakeapi.ParseSnapshot(string(text))
			if err = errors.Join(readErr, err); err != nil || len(recorded.Want) == 0 {
				t.Fatalf("it wants %q: %v", recorded.Want, err)
			}
			synctest.Test(t, func(t *testing.T) {
				time.Sleep(time.Until(recorded.Time))
				_, said := (&world{Server: recorded.Serve()}).why(t)
				expect(t, said, recorded.Want...)
			})
		})
	}
}

// expect checks that a text has each part, and none that starts with "!".
func expect(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		words, unwanted := strings.CutPrefix(part, "!")
		if strings.Contains(text, words) == unwanted {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}
