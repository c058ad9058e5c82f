package helm

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestParseHelm(t *testing.T) {
	for line, want := range map[string]Command{
		"install rel chart -n demo":                                     {Release: "rel", Namespace: "demo"},
		"-ndemo upgrade -i --wait rel chart":                            {Release: "rel", Namespace: "demo"},
		"--kube-context c upgrade --set a=b -f - rel chart -n=demo":     {Release: "rel", Namespace: "demo"},
		"template --namespace=a --namespace b -- rel chart":             {Release: "rel", Namespace: "b"},
		"install rel chart --post-renderer-args --namespace=other":      {Release: "rel"},
		"install -g chart":                                              {},
		"install --new-switch rel chart":                                {},
		"diff upgrade rel chart":                                        {},
		"install --server-side=false rel chart":                         {Release: "rel", ClientSide: true},
		"install --server-side rel chart --force-conflicts":             {Release: "rel", ForceConflicts: true},
		"upgrade --server-side false rel chart --force-conflicts=false": {Release: "rel", ClientSide: true},
		"upgrade --server-side auto rel chart":                          {Release: "rel"},
	} {
		if got := *Parse(append([]string{""}, strings.Fields(line)...)); got != want {
			t.Errorf("%s: got %+v", line, got)
		}
	}
}

func TestRefusesCopiesWhenAdopting(t *testing.T) {
	for _, c := range []struct {
		program, script string
		want            bool
	}{
		{"helm", "echo v4.0.0+g99cd196", false},
		{"helm", "echo v4.0.1+g12500dd", true},
		{"helm", "echo v4.0.4", true},
		{"helm", "echo v4.0.5", false},
		{"helm4", "echo v4.1.3+conda-forge", true},
		{"helm", "echo v4.1", true},
		{"helm", "echo v4.2.0", false},
		{"helm", "echo v4.10.1", false},
		{"helm", "exit 1", false},
		{"deploy", "echo v4.1.3", false},
	} {
		helm := Command{program: filepath.Join(t.TempDir(), c.program)}
		if err := os.WriteFile(helm.program, []byte("#!/bin/sh\n"+c.script), 0o700); err != nil {
			t.Fatal(err)
		}
		if got := helm.refusesCopiesWhenAdopting(); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestSwitchesAreHelms(t *testing.T) {
	flagLine := regexp.MustCompile(`(?m)^  (?:-\w,|   ) --([\w-]+)( \S+)?  `)
	flags := 0
	for name := range strings.FieldsSeq(os.Getenv("HOOKORDER_PROGRAMS")) {
		helm := filepath.Join(os.Getenv("HOOKORDER_TOOLS"), name, "bin", "helm")
		if _, err := os.Stat(helm); err != nil || !strings.HasPrefix(name, "helm-") {
			continue
		}
		for _, verb := range []string{"install", "upgrade", "template"} {
			cmd := exec.Command(helm, verb, "--help")
			cmd.Env = []string{"HOME=" + t.TempDir()}
			help, err := cmd.Output()
			if err != nil {
				t.Fatal(err)
			}
			for _, flag := range flagLine.FindAllStringSubmatch(string(help), -1) {
				flags++
				isSwitch := flag[2] == "" || strings.Contains(flag[2], "[=")
				if isSwitch != slices.Contains(switches, flag[1]) && flag[1] != "server-side" {
					t.Errorf("%s %s: --%s%s", name, verb, flag[1], flag[2])
				}
			}
		}
	}
	if flags == 0 {
		t.Skip("no Helm is installed: run `make test`")
	}
}
