package record

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

func TestAnObjectIsSentWithoutTheMarkOfHelm4(t *testing.T) {
	objects, err := Survey(`---
apiVersion: v1
kind: ConfigMap
metadata:
  name: a
  annotations: &all {team: ovens, `+manifest.FilenameAnnotation+`: chart/templates/a.yaml}
  labels: *all
data: *all
`, graph.Options{})
	if err != nil {
		t.Fatal(err)
	}
	o, err := ObjectOf(objects.Nodes[0])
	if err != nil {
		t.Fatal(err)
	}
	sent, _ := json.Marshal(o)
	if strings.Count(string(sent), `{"team":"ovens"}`) != 3 {
		t.Errorf("want the team alone in each of three fields, got %s", sent)
	}
}
