package helm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for line, want := range map[string]string{ // release, namespace, and whether it is client-side
		"install rel chart -n demo":                                 "rel demo false",
		"-ndemo upgrade -i --wait rel chart":                        "rel demo false",
		"upgrade -if values.yaml rel chart -in demo":                "rel demo false",
		"--kube-context c upgrade --set a=b -f - rel chart -n=demo": "rel demo false",
		"template --namespace=a --namespace b -- rel chart":         "rel b false",
		"install rel chart --post-renderer-args --namespace=other":  "rel  false",
		"install rel chart -n demo --description -no_downtime":      "rel demo false",
		"install rel chart --password -n1 --set-string -n=x":        "rel  false",
		"install -g chart":                      "  false",
		"install --new-switch rel chart":        "  false",
		"diff upgrade rel chart":                "  false",
		"install --server-side=false rel chart": "rel  true",
		"install --server-side rel chart":       "rel  false",
		"upgrade --server-side false rel chart": "rel  true",
		"upgrade --server-side auto rel chart":  "rel  false",
	} {
		c := Parse("helm", strings.Fields(line))
		if got := fmt.Sprint(c.Release(), " ", c.Value("namespace"), " ", c.ClientSide()); got != want {
			t.Errorf("%s: got %q", line, got)
		}
		if got := strings.Join(c.Args(), " "); got != line && !strings.Contains(line, "-if") {
			t.Errorf("%s: written as %s", line, got)
		}
	}
}

func TestNamespace(t *testing.T) {
	program := filepath.Join(t.TempDir(), "helm")
	if err := os.WriteFile(program, []byte("#!/bin/sh\necho \"$@\""), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, c := range [][3]string{
		{"install -n stated", "inherited", "stated"},
		{"install", "inherited", "inherited"},
		{"install --set a=b --kube-context c", "", "env HELM_NAMESPACE --kube-context c"},
	} {
		t.Setenv("HELM_NAMESPACE", c[1])
		if got := Parse(program, strings.Fields(c[0])).Namespace(); got != c[2] {
			t.Errorf("%q: got %s", c, got)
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
		helm := Command{Program: filepath.Join(t.TempDir(), c.program)}
		if err := os.WriteFile(helm.Program, []byte("#!/bin/sh\n"+c.script), 0o700); err != nil {
			t.Fatal(err)
		}
		if got := helm.RefusesCopiesWhenAdopting(); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestFlagsAreHelms(t *testing.T) {
	flagLine := regexp.MustCompile(`(?m)^  (?:-\w,|   ) --([\w-]+)( \S+)?  `)
	flags := 0
	for name := range strings.FieldsSeq(os.Getenv("HOOKORDER_PROGRAMS")) {
		helm := filepath.Join(os.Getenv("HOOKORDER_TOOLS"), name, "bin", "helm")
		if _, err := os.Stat(helm); err != nil || !strings.HasPrefix(name, "helm-") {
			continue
		}
		for _, verb := range []string{"install", "upgrade", "template", "uninstall", "rollback"} {
			cmd := exec.Command(helm, verb, "--help")
			cmd.Env = []string{"HOME=" + t.TempDir()}
			help, err := cmd.Output()
			if err != nil {
				t.Fatal(err)
			}
			for _, flag := range flagLine.FindAllStringSubmatch(string(help), -1) {
				flags++
				isSwitch := flag[2] == "" || strings.Contains(flag[2], "[=")
				if (isSwitch != slices.Contains(switches, flag[1]) || isSwitch == slices.Contains(valueFlags, flag[1])) && flag[1] != "server-side" {
					t.Errorf("%s %s: --%s%s", name, verb, flag[1], flag[2])
				}
			}
		}
	}
	if flags == 0 {
		t.Skip("no Helm is installed: run `make test`")
	}
}
