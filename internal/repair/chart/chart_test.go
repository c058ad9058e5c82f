package chart

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/test/fixture"
)

func build(t *testing.T, lines, version string) *Chart {
	t.Helper()
	stream, err := manifest.Read(strings.NewReader(fixture.Expand(lines)))
	if err != nil {
		t.Fatal(err)
	}
	c, err := New(stream, "name", version)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestVersionFollowsTheContent(t *testing.T) {
	metadata := func(value, version string) string {
		return build(t, "Secret/s stringData: {k: "+value+"}", version).files[chartFile]
	}
	if first, again := metadata("a", ""), metadata("a", ""); first != again || first == metadata("b", "") || !strings.Contains(metadata("a", "1.2.3"), "version: 1.2.3") {
		t.Error(first, metadata("b", ""))
	}
}

func TestOnlyCopiesThatCanBeLookedUpAreGuarded(t *testing.T) {
	c := build(t, `Secret/s [hook: pre-install, hookorder/copy: temporary]
		Secret/s [hook: post-delete, hookorder/copy: temporary]`, "")
	if !strings.HasPrefix(c.files["templates/1-secret-s.yaml"], `{{ if not (lookup "v1" "Secret" .Release.Namespace "s") }}`) || strings.Contains(c.files["templates/2-secret-s.yaml"], "lookup") {
		t.Error(c.files)
	}
}

func TestAnInterruptedWriteLeavesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	parent := t.TempDir()
	err := build(t, "Secret/s", "").Write(ctx, filepath.Join(parent, "out"))
	if left, _ := os.ReadDir(parent); err == nil || len(left) > 0 {
		t.Errorf("got %v, and the files %v", err, left)
	}
}
